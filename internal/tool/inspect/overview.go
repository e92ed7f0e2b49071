package inspect

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/llvmmap"
	"github.com/gobolt/gobolt/internal/isa/machines"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table/inithook"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

type overview struct {
	Kind        string   `json:"kind"`
	Machine     string   `json:"machine"`
	Bits        int      `json:"bits"`
	ByteOrder   string   `json:"byte_order"`
	Has         []string `json:"has"`
	Go          *goBuild `json:"go,omitempty"`
	Optimizable bool     `json:"optimizable"`
	Refusal     string   `json:"refusal,omitempty"`
	Treatments  []share  `json:"treatments"`
	Reasons     []share  `json:"reasons"`
	Warnings    []string `json:"warnings"`
	Advice      []string `json:"advice"`
}

// share counts the functions that have a treatment, or have it for one reason.
type share struct {
	Treatment string `json:"treatment"`
	Reason    string `json:"reason,omitempty"`
	Code      string `json:"code,omitempty"`
	Functions uint64 `json:"functions"`
	Bytes     uint64 `json:"bytes"`
}

// What a file may have.
const (
	hasSymbols = "symbols"
	hasRelocs  = "static relocations"
	hasFrames  = "unwind tables"
	hasFuncMap = "function map"
)

// Overview says what a file is, and how well it can be optimized.
func Overview(pool parallel.Pool, f *input.File) (Report, error) {
	loaded, refusal, err := tryLoad(pool, f)
	if err != nil {
		return nil, err
	}
	v := overview{Kind: kindOf(f), Machine: machines.Name(f), Bits: 8 * f.PointerSize(), ByteOrder: "little-endian", Has: featuresOf(f),
		Optimizable: loaded != nil, Refusal: refusal, Treatments: []share{}, Reasons: []share{}, Warnings: []string{}, Advice: []string{}}
	v.Go = goBuildOf(f)
	if f.Order == binary.BigEndian {
		v.ByteOrder = "big-endian"
	}
	if loaded != nil {
		v.Warnings = append(v.Warnings, loaded.Warnings...)
		v.tally(loaded.Program)
		v.advise(loaded.Kernel != nil)
	}
	return document{v}, nil
}

func kindOf(f *input.File) string {
	switch {
	case kernel.IsModule(f):
		return "kernel module"
	case f.Type == elf.ET_REL:
		return "object file"
	case f.Type == elf.ET_CORE:
		return "core dump"
	case f.Type != elf.ET_EXEC && f.Type != elf.ET_DYN:
		return "ELF file"
	case kernel.Is(f):
		return "Linux kernel"
	case !inithook.IsProgram(f):
		return "shared library"
	}
	kind := "program"
	if f.Type == elf.ET_DYN {
		kind = "position-independent " + kind
	}
	if f.Segment(elf.PT_INTERP) == nil {
		kind = "static " + kind
	}
	return kind
}

func featuresOf(f *input.File) []string {
	has := []string{}
	for _, feature := range []struct {
		name    string
		present bool
	}{
		{hasSymbols, len(f.Symbols.All) > 0},
		{hasRelocs, hasStaticRelocs(f)},
		{hasFrames, f.Section(".eh_frame") != nil},
		{"debug information", f.Section(".debug_info") != nil || f.Section(".zdebug_info") != nil},
		{"Go's tables", gobinary.Is(f)},
		{"BTF", f.Section(".BTF") != nil},
		{hasFuncMap, len(llvmmap.FuncMaps(f)) > 0},
		{"block map", len(llvmmap.BlockMaps(f)) > 0},
	} {
		if feature.present {
			has = append(has, feature.name)
		}
	}
	return has
}

// hasStaticRelocs counts, in a file that could be rewritten, only the relocations that a rewrite would use.
func hasStaticRelocs(f *input.File) bool {
	if f.Type != elf.ET_REL && f.PointerSize() == 8 {
		return load.HasCodeRelocs(f)
	}
	return slices.ContainsFunc(f.Sections, func(s *input.Section) bool { return s.Relocs != nil })
}

func (v *overview) tally(p *program.Program) {
	for t := program.Free; t <= program.Pinned; t++ {
		v.Treatments = append(v.Treatments, share{Treatment: t.String()})
	}
	position := map[program.Verdict]int{}
	for _, f := range p.Functions {
		v.Treatments[f.Treatment].add(f)
		if f.Treatment == program.Free {
			continue
		}
		if _, seen := position[f.Verdict]; !seen {
			position[f.Verdict] = len(v.Reasons)
			v.Reasons = append(v.Reasons, share{Treatment: f.Treatment.String(), Reason: f.Reason.String(), Code: f.Reason.Code()})
		}
		v.Reasons[position[f.Verdict]].add(f)
	}
	slices.SortStableFunc(v.Reasons, func(a, b share) int { return cmp.Compare(b.Bytes, a.Bytes) })
}

func (s *share) add(f *program.Function) {
	s.Functions++
	s.Bytes += f.Size()
}

func (v *overview) advise(isKernel bool) {
	has := func(feature string) bool { return slices.Contains(v.Has, feature) }
	isGo := v.Go != nil // its own tables say all that is needed
	for _, advice := range []struct {
		applies bool
		text    string
	}{
		{!has(hasRelocs) && !isKernel && !isGo, "link with -Wl,--emit-relocs, so that more of the code can move"},
		{!has(hasRelocs) && isKernel, "link vmlinux with --emit-relocs and keep the relocations, so that functions can change places"},
		{!has(hasSymbols) && !isGo, "use the file as it was before it was stripped"},
		{!has(hasFrames) && !has(hasSymbols) && !isGo, "compile with -fasynchronous-unwind-tables, so that functions can be told apart"},
		{v.percent(v.Treatments[program.Free]) < 90, "see which functions are held back, and why, with --functions"},
		{has(hasFuncMap), "a recorded profile orders blocks too; the function map's counts order only functions"},
		{!isKernel, "record a profile and optimize with: gobolt optimize FILE -o OUT --train '{} ARGUMENTS'"},
		{isGo, "or optimize with a CPU profile of pprof's: gobolt optimize FILE -o OUT --data cpu.pprof"},
		{isKernel, "to record a profile, boot or load the output of: gobolt instrument FILE -o OUT"},
	} {
		if advice.applies {
			v.Advice = append(v.Advice, advice.text)
		}
	}
}

func (v overview) percent(s share) float64 {
	var total uint64
	for _, t := range v.Treatments {
		total += t.Bytes
	}
	return 100 * float64(s.Bytes) / float64(max(total, 1))
}

func (v overview) text(say say) {
	row := func(label, text string) { say("%-12s %s", label, text) }
	row("file", fmt.Sprintf("%s, %s, %d-bit, %s", v.Kind, v.Machine, v.Bits, v.ByteOrder))
	row("has", cmp.Or(strings.Join(v.Has, ", "), "no symbols, static relocations or unwind tables"))
	if v.Go != nil {
		row("go", v.Go.String())
	}
	if !v.Optimizable {
		row("optimizable", "no: "+v.Refusal)
		return
	}
	row("optimizable", "yes")
	for i, t := range v.Treatments {
		meaning := [...]string{program.Free: "blocks can be reordered", program.Rigid: "can move only as a whole", program.Pinned: "must stay"}[i]
		row(t.Treatment, fmt.Sprintf("%5.1f%% of the code, %d bytes in %s: %s", v.percent(t), t.Bytes, functionCount(t.Functions), meaning))
		for _, r := range v.Reasons {
			if r.Treatment == t.Treatment {
				row("", fmt.Sprintf("%5.1f%%   %s: %s", v.percent(r), functionCount(r.Functions), r.Reason))
			}
		}
	}
	for _, warning := range v.Warnings {
		row("warning", warning)
	}
	for _, advice := range v.Advice {
		row("advice", advice)
	}
}

func functionCount(n uint64) string {
	if n == 1 {
		return "1 function"
	}
	return fmt.Sprintf("%d functions", n)
}
