// Package load makes the program model of a file: it refuses what cannot be
// rewritten, picks the tables, and runs the steps of lifting in their order.
package load

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// Loaded is a lifted program, with all else that the later steps need of its file.
type Loaded struct {
	Program      *program.Program
	Instructions lift.Instructions
	// Pointers are the fields outside code that name code.
	Pointers []program.Pointer
	Tables   []table.Table
	// Kernel is nil for a program or library.
	Kernel   *kernel.Kernel
	Warnings []string
}

// Options let the caller state needs of its own. Each may be nil.
type Options struct {
	// Before may pin code, as the tables do after it.
	Before func(*program.Draft)
	// After sees the functions with their treatments.
	After func(*program.Draft)
	// Tables are read and written before the target's own.
	Tables []table.Table
	// RedefinesHotText is as in program.Constraints.
	RedefinesHotText bool
}

// Program lifts a file.
func Program(pool parallel.Pool, f *input.File, opts Options) (*Loaded, error) {
	arch, err := admit(f)
	if err != nil {
		return nil, err
	}
	t, err := targetOf(f, arch)
	if err != nil {
		return nil, err
	}
	t.tables = slices.Concat(opts.Tables, t.tables)
	t.constraints.RedefinesHotText = opts.RedefinesHotText && !t.constraints.NoRelocs
	draft, err := t.discover(f, arch)
	if err != nil {
		return nil, err
	}
	lifter, err := lift.Scan(pool, draft)
	if err != nil {
		return nil, err
	}
	f.ReleaseAll()
	draft.Pointers = make([]program.Pointer, 0, pointerBound(draft.Program))
	if opts.Before != nil {
		unlabel := lift.Label(draft.Program)
		opts.Before(draft)
		unlabel()
	}
	in := &table.Input{Draft: draft, Lifter: lifter, Pool: pool}
	for _, table := range t.tables {
		if err := table.Read(in); err != nil {
			return nil, err
		}
	}
	f.ReleaseAll()
	if err := lifter.Classify(); err != nil {
		return nil, err
	}
	f.ReleaseAll()
	lift.Label(draft.Program)
	if opts.After != nil {
		opts.After(draft)
	}
	return &Loaded{draft.Program, lifter.Instructions(), draft.Pointers, t.tables, t.kernel, in.Warnings}, nil
}

// HasCodeRelocs reports whether the file's text has kept its static relocations. Those of
// other sections prove nothing: tools that strip by name miss some, as a kernel's build does.
func HasCodeRelocs(f *input.File) bool {
	return slices.ContainsFunc(f.Sections, func(s *input.Section) bool {
		return s.IsCode() && strings.HasPrefix(s.Name, ".text") && s.Relocs != nil && s.Relocs.Type != elf.SHT_REL
	})
}

// pointerBound is about the most pointers to code that the file's data can hold.
// A list that grew to that size would leave several times as much garbage.
func pointerBound(p *program.Program) (bound int) {
	if len(p.Fragments) == 0 {
		return 0
	}
	f := p.File
	code := addr.Range{Start: p.Fragments[0].Start, End: p.Fragments[len(p.Fragments)-1].Limit}
	// The table that reads these relocations reports any fault in them.
	_ = f.EachDynamicReloc(func(r *input.Reloc, symbols *input.SymbolTable) {
		if target, known := symbols.CodeTarget(r); known && code.Contains(target) {
			bound += 2 // the addend, and the word that it is for
		}
	})
	for _, s := range f.LoadedSections() {
		if s.IsCode() {
			continue
		}
		for _, r := range p.Relocs(s) {
			if f.Symbols.InCode(r.Symbol()) {
				bound++
			}
		}
	}
	return bound
}
