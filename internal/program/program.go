// Package program holds the values that the steps of a rewrite hand on: the
// lifted Program, the Counts that a profile gives it, and the Plan that the
// passes make. No step changes a value that it was given.
package program

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// Program is the code of one file. It does not change once it is lifted.
type Program struct {
	File *input.File
	Arch isa.Arch

	// Parts cover the sections of code, by address. Linker stubs have none.
	Parts []*Part
	// Functions are in the order of their first parts. Lifting makes them last.
	Functions []*Function
	// Stubs names the imported function that each PLT entry leads to.
	Stubs map[addr.In]string

	// JumpTables are the tables of which moved code gets copies, and TableAt says which one a field in code names.
	JumpTables []JumpTable
	TableAt    map[addr.In]int
	Terms
	Far Farness
	// Space is where there is no code, and moved code may go.
	Space []addr.Range

	index  addr.Index
	relocs map[*input.Section][]input.Reloc
	named  []bool // by section index
}

// JumpTable is read-only data that holds all entries which some jumps may use, and maybe more.
type JumpTable struct {
	addr.Range
	// Base is what its entries are added to, or 0 if they are addresses.
	Base addr.In
	// Entry is set for the table of a dispatch. Other distances have 32 bits.
	Entry isa.Entry
}

// Farness says which code may be out of the reach of a direct call from moved code.
type Farness uint8

// The degrees of farness.
const (
	Near   Farness = iota
	OldFar         // the code at the old addresses
	AllFar
)

// Prefix returns the part that belongs before a function's entry, or nil.
func (p *Program) Prefix(f *Function) *Part {
	if i := f.Parts[0].Index; i > 0 && p.Parts[i-1].IsPrefix {
		return p.Parts[i-1]
	}
	return nil
}

// Pointer is a field in data that names code, and is rewritten when that moves.
type Pointer struct {
	At, Target addr.In
	Field      isa.Field
	Way        Way
}

// New returns a program made of the parts, which are in address order.
func New(f *input.File, arch isa.Arch, parts []*Part) (*Program, error) {
	p := &Program{File: f, Arch: arch, Parts: parts, relocs: map[*input.Section][]input.Reloc{}, named: make([]bool, len(f.Sections))}
	starts := make([]addr.In, len(parts))
	for i, part := range parts {
		part.Index, starts[i] = i, part.Start
	}
	p.index = addr.NewIndex(starts)
	for _, s := range f.Sections {
		if s.Relocs == nil || !s.Loaded() {
			continue
		}
		var err error
		if p.relocs[s], err = f.StaticRelocs(s); err != nil {
			return nil, err
		}
		f.Release(s.Relocs.Offset, s.Relocs.Size())
	}
	return p, nil
}

// Relocs returns the static relocations of a loaded section, by address.
func (p *Program) Relocs(s *input.Section) []input.Reloc { return p.relocs[s] }

// PartAt returns the part that holds a, or whose padding does, or nil.
func (p *Program) PartAt(a addr.In) *Part {
	if i := p.index.Rank(a); i >= 0 && a < p.Parts[i].Limit {
		return p.Parts[i]
	}
	return nil
}

// PartsIn returns the parts that overlap r with their bytes or their padding.
func (p *Program) PartsIn(r addr.Range) []*Part {
	if r.End <= r.Start {
		return nil
	}
	first := max(0, p.index.Rank(r.Start))
	if first < len(p.Parts) && p.Parts[first].Limit <= r.Start {
		first++
	}
	return p.Parts[first:max(first, p.index.Rank(r.End-1)+1)]
}

// WaysTo returns how a place is named. The program must be classified.
func (p *Program) WaysTo(a addr.In) Way {
	part := p.PartAt(a)
	if part == nil {
		return 0
	}
	if i, found := slices.BinarySearchFunc(part.Labels, a, func(l Label, a addr.In) int { return cmp.Compare(l.At, a) }); found {
		return part.Labels[i].Ways
	} else if a == part.Start {
		return part.Ways
	}
	return 0
}

// After returns the part that directly follows part's padding, or nil.
func (p *Program) After(part *Part) *Part {
	if i := part.Index + 1; i < len(p.Parts) && p.Parts[i].Start == part.Limit {
		return p.Parts[i]
	}
	return nil
}

// NeverReturns reports whether a call to target is known not to come back.
func (p *Program) NeverReturns(target addr.In) bool {
	if part := p.PartAt(target); part != nil {
		return part.Start == target && part.NeverReturns
	}
	return NeverReturnsByName(p.Stubs[target])
}

// IsNamed reports whether code or data is known to hold an address in the section.
func (p *Program) IsNamed(s *input.Section) bool { return p.named[s.Index] }

// PositionIndependent reports whether the file may be loaded at any address.
func (p *Program) PositionIndependent() bool { return p.File.Type == elf.ET_DYN }

// Describe names a place for a message: "main+0x1c".
func (p *Program) Describe(a addr.In) string {
	switch part := p.PartAt(a); {
	case part == nil:
		return a.String()
	case a == part.Start:
		return part.Name
	default:
		return fmt.Sprintf("%s+%#x", part.Name, uint64(a-part.Start))
	}
}
