package inspect

import (
	"context"
	"errors"
	"strings"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

type functionList struct {
	// Refusal is why the file cannot be rewritten. The functions are then those of its symbols.
	Refusal   string          `json:"refusal,omitempty"`
	Functions []functionEntry `json:"functions"`
}

type functionEntry struct {
	location
	Size      uint64 `json:"size"`
	Treatment string `json:"treatment"`
	Reason    string `json:"reason,omitempty"`
	Code      string `json:"code,omitempty"`
	// Parts are the fragments that the compiler split off. Size includes them.
	Parts []location `json:"parts,omitempty"`
}

const noTreatment = "none"

func newFunctionEntry(fn *program.Function) functionEntry {
	return functionEntry{
		location: location{Name: fn.Name(), Address: address(fn.Entry())},
		Size:     fn.Size(), Treatment: fn.Treatment.String(), Reason: fn.Reason.String(), Code: fn.Reason.Code(),
	}
}

// tryLoad returns the program, or else why the file cannot be rewritten.
func tryLoad(pool parallel.Pool, f *input.File) (loaded *load.Loaded, refusal string, err error) {
	loaded, err = loadProgram(pool, f)
	if err == nil {
		return loaded, "", nil
	}
	if errors.Is(err, context.Canceled) {
		return nil, "", err
	}
	return nil, hint.ForCommand(err.Error()), nil
}

// Functions lists the functions, and what a rewrite may do with each.
func Functions(pool parallel.Pool, f *input.File) (Report, error) {
	loaded, refusal, err := tryLoad(pool, f)
	if err != nil {
		return nil, err
	}
	view := functionList{refusal, []functionEntry{}}
	if loaded == nil {
		names := newSymbols(f)
		for _, s := range names.functions() {
			view.Functions = append(view.Functions, functionEntry{location: names.locateSymbol(s), Size: s.size, Treatment: noTreatment})
		}
		return document{view}, nil
	}
	for _, fn := range loaded.Program.Functions {
		e := newFunctionEntry(fn)
		for _, frag := range fn.Fragments[1:] {
			e.Parts = append(e.Parts, location{Name: frag.Name, Address: address(frag.Start)})
		}
		view.Functions = append(view.Functions, e)
	}
	return document{view}, nil
}

func (v functionList) text(say say) {
	if v.Refusal != "" {
		say("# from symbols only, since the file cannot be optimized: %s", v.Refusal)
	}
	width := len("address")
	for _, e := range v.Functions {
		width = max(width, len(e.Address.String()))
	}
	say("%-*s %8s  %-9s  %s", width, "address", "size", "treatment", "name")
	for _, e := range v.Functions {
		var notes strings.Builder
		if e.Section != "" {
			notes.WriteString("  in " + e.Section)
		}
		if e.Reason != "" {
			notes.WriteString("  (" + e.Reason + ")")
		}
		say("%-*s %8d  %-9s  %s%s", width, e.Address, e.Size, e.Treatment, e.Name, &notes)
	}
}
