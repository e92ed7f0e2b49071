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

	// Fragments cover the sections of code, by address. PLT entries have none.
	Fragments []*InputFragment
	// Functions are in the order of their first fragments. Lifting makes them last.
	Functions []*Function
	// PLT names the imported function that each PLT entry leads to.
	PLT map[addr.In]string
	// Own are the imported functions that the file defines itself, and Bound those of them that its code is to call directly.
	Own, Bound OwnCallees

	// JumpTables are the tables of which moved code gets copies, and TableAt says which one a field in code names.
	JumpTables []JumpTable
	TableAt    map[addr.In]int
	Constraints
	Far Farness
	// Space is where there is no code, and moved code may go.
	Space []addr.Range
	// Obsolete is the data that a table replaces with a copy elsewhere. Each range lies in one section.
	Obsolete []addr.Range
	// SignalHandlers are the functions that a runtime in the file installs for all its signals, by a raw system call.
	SignalHandlers []addr.In

	index  addr.Index
	relocs map[*input.Section][]input.Reloc
	named  []bool // by section index
}

// JumpTable is read-only data that holds all entries which some jumps may use, and maybe more.
type JumpTable struct {
	addr.Range
	// Base is what its entries are added to, or 0 if they are addresses.
	Base addr.In
	// Entry is set for a compact table. Other distances have 32 bits.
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

// Prefix returns the fragment that belongs before a function's entry, or nil.
func (p *Program) Prefix(f *Function) *InputFragment {
	if i := f.Fragments[0].Index; i > 0 && p.Fragments[i-1].IsPrefix {
		return p.Fragments[i-1]
	}
	return nil
}

// Pointer is a field in data that names code, and is rewritten when that moves.
type Pointer struct {
	At, Target addr.In
	Field      isa.Field
	RefKind    RefKind
}

// New returns a program made of the fragments, which are in address order.
func New(f *input.File, arch isa.Arch, frags []*InputFragment) (*Program, error) {
	p := &Program{File: f, Arch: arch, Fragments: frags, relocs: map[*input.Section][]input.Reloc{}, named: make([]bool, len(f.Sections))}
	starts := make([]addr.In, len(frags))
	for i, frag := range frags {
		frag.Index, starts[i] = i, frag.Start
	}
	p.index = addr.NewIndex(starts)
	for _, s := range f.Sections {
		if s.Relocs == nil || !s.Loaded() {
			continue
		}
		var err error
		p.relocs[s], err = f.StaticRelocs(s)
		if err != nil {
			return nil, err
		}
		f.Release(s.Relocs.Offset, s.Relocs.Size())
	}
	return p, nil
}

// Relocs returns the static relocations of a loaded section, by address.
func (p *Program) Relocs(s *input.Section) []input.Reloc { return p.relocs[s] }

// FragmentAt returns the fragment that holds a, or whose padding does, or nil.
func (p *Program) FragmentAt(a addr.In) *InputFragment {
	if i := p.index.Rank(a); i >= 0 && a < p.Fragments[i].Limit {
		return p.Fragments[i]
	}
	return nil
}

// DescribedEntry returns the first fragment of the described function that starts at a, or nil.
func (p *Program) DescribedEntry(a addr.In) *InputFragment {
	if frag := p.FragmentAt(a); frag != nil && frag.Entry == frag && frag.Start == a {
		return frag
	}
	return nil
}

// FragmentsIn returns the fragments that overlap r with their bytes or their padding.
func (p *Program) FragmentsIn(r addr.Range) []*InputFragment {
	if r.End <= r.Start {
		return nil
	}
	first := max(0, p.index.Rank(r.Start))
	if first < len(p.Fragments) && p.Fragments[first].Limit <= r.Start {
		first++
	}
	return p.Fragments[first:max(first, p.index.Rank(r.End-1)+1)]
}

// RefKindsAt returns how a place is named. The program must be classified.
func (p *Program) RefKindsAt(a addr.In) RefKind {
	frag := p.FragmentAt(a)
	if frag == nil {
		return 0
	}
	if i, found := slices.BinarySearchFunc(frag.Labels, a, func(l Label, a addr.In) int { return cmp.Compare(l.At, a) }); found {
		return frag.Labels[i].RefKinds
	} else if a == frag.Start {
		return frag.RefKinds
	}
	return 0
}

// After returns the fragment that directly follows frag's padding, or nil.
func (p *Program) After(frag *InputFragment) *InputFragment {
	if i := frag.Index + 1; i < len(p.Fragments) && p.Fragments[i].Start == frag.Limit {
		return p.Fragments[i]
	}
	return nil
}

// NeverReturns reports whether a call to target is known not to come back.
func (p *Program) NeverReturns(target addr.In) bool {
	if frag := p.FragmentAt(target); frag != nil {
		return frag.Start == target && frag.NeverReturns
	}
	return neverReturnsByName(p.PLT[target])
}

// CallsSlowPath reports whether some of a fragment's code calls a function for which IsSlowPath holds.
func (p *Program) CallsSlowPath(frag *InputFragment, code addr.Range) bool {
	return slices.ContainsFunc(frag.RefsIn(code), func(ref Ref) bool {
		if ref.Use != Calls {
			return false
		}
		callee := p.FragmentAt(ref.Target)
		return callee != nil && callee.IsSlowPath
	})
}

// IsNamed reports whether code or data is known to hold an address in the section.
func (p *Program) IsNamed(s *input.Section) bool { return p.named[s.Index] }

// PositionIndependent reports whether the file may be loaded at any address.
func (p *Program) PositionIndependent() bool { return p.File.Type == elf.ET_DYN }

// Describe names a place for a message: "main+0x1c".
func (p *Program) Describe(a addr.In) string {
	switch frag := p.FragmentAt(a); {
	case frag == nil:
		return a.String()
	case a == frag.Start:
		return frag.Name
	default:
		return fmt.Sprintf("%s+%#x", frag.Name, uint64(a-frag.Start))
	}
}
