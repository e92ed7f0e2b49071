// Package golang has the tables by which a Go program's runtime knows its code.
//
// The runtime and Go's tools count all offsets from one start of the text, which tools take from the section .text.
// So the functions move together into a new section, which becomes that start, and get a whole new table.
// If some function must stay, the start stays too, and the table spans all that lies between.
package golang

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/format/pclntab"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table"
)

const wordSize = pclntab.WordSize

// Tables is all of them, as one table.Table.
type Tables struct {
	*gobinary.Binary
	// listed is all that the index has, by address.
	listed []gobinary.Fragment
	// methods are the places of the offsets of methods.
	methods []addr.In
	// addends are the relocations' copies of the words that Write sets, by the word's place.
	addends map[addr.In]addr.In
	fips    *fipsInfo // or nil
}

// Open reads the tables, and refuses a file that they do not fully describe.
func Open(f *input.File, arch isa.Arch) (*Tables, error) {
	b, err := gobinary.Open(f)
	if err != nil {
		return nil, err
	}
	switch {
	case !slices.Contains([]string{"", "exe", "pie", "c-shared", "c-archive"}, b.Build.Mode):
		return nil, fmt.Errorf("was built with -buildmode=%s; the Go build modes that can be rewritten are exe, pie, c-shared and c-archive", lines.Quote(b.Build.Mode))
	case b.IsOneOfSeveral():
		return nil, errors.New("shares Go's runtime with other files; build it without -linkshared")
	case uint64(b.Quantum) != arch.Traits().Align:
		return nil, errors.New("has the Go tables of another machine; the file is damaged")
	}
	t := &Tables{Binary: b, listed: slices.AppendSeq(make([]gobinary.Fragment, 0, b.Len()), b.Fragments())}
	for i := range t.listed {
		if f := &t.listed[i]; t.moves(f) && !t.isWellPlaced(f) {
			return nil, fmt.Errorf("the Go function %s at %s does not lie in the code; the file is damaged", lines.Quote(t.NameOf(f.Record)), f.Start)
		}
	}
	b.LendNames()
	f.ReleaseAll()
	return t, nil
}

// moves tells the code that the runtime knows all about. The marks around the FIPS module go with it.
func (t *Tables) moves(f *gobinary.Fragment) bool {
	return f.IsGo() || strings.HasPrefix(t.NameOf(f.Record), "go:textfips")
}

func (t *Tables) isWellPlaced(f *gobinary.Fragment) bool {
	s := t.SectionAt(f.Start)
	if s == nil || !s.IsCode() || s.IsPLT() || f.Size() == 0 || f.End > s.End || f.Entry > f.Start {
		return false
	}
	if f.Entry == f.Start {
		return true
	}
	entry, found := t.find(f.Entry)
	return found && t.RecordOffset(entry) == t.RecordOffset(f.Index)
}

// Extents returns the bounds of Go's code.
func (t *Tables) Extents() []lift.Extent {
	extents := make([]lift.Extent, 0, len(t.listed))
	for i := range t.listed {
		if f := &t.listed[i]; t.moves(f) {
			extents = append(extents, lift.Extent{Range: f.Range, Entry: f.Entry, Handwritten: f.Record.IsAssembly() || !f.IsGo()})
		}
	}
	return extents
}

// Read implements table.Table. It comes before the dynamic relocations.
func (t *Tables) Read(in *table.Input) error {
	var types *gobinary.Types
	err := parallel.All(in.Pool,
		func() (err error) {
			types, err = t.ReadTypes()
			return err
		},
		func() error { return t.readFunctions(in) })
	if err != nil {
		return err
	}
	if err := t.readModule(in); err != nil {
		return err
	}
	if err := t.readMethods(in, types); err != nil {
		return err
	}
	if err := t.readFIPS(in); err != nil {
		return err
	}
	t.markRoles(in)
	t.ReleaseAll()
	if !in.PositionIndependent() {
		t.findPointers(in, types)
	}
	return nil
}

// Write implements table.Table. It comes after all else that changes code or adds a loaded section.
func (t *Tables) Write(out *table.Output) error {
	index, err := t.newIndex(out)
	if err != nil {
		return err
	}
	built, err := t.build(out, index)
	if err != nil {
		return err
	}
	t.ReleaseAll()
	if err := t.writeMethods(out, index.text); err != nil {
		return err
	}
	t.writeModule(out, index, built)
	t.moveSymbols(out, index, built)
	t.retireTable(out)
	t.writeFIPS(out)
	return nil
}
