package inspect

import (
	"debug/elf"
	"fmt"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/unwind"
	"github.com/gobolt/gobolt/internal/isa/machines"
)

// addressSpace lets the unwind tables of any file be read as those of a linked one.
// For an object file it does a linker's work: sections get addresses one behind
// the other, each symbol outside them gets one more, and relocations are applied.
type addressSpace struct {
	*symbols
	starts    []addr.In // by section index; nil for a linked file
	externals addr.In
	relocated map[*input.Section][]byte
}

func newAddressSpace(f *input.File) *addressSpace {
	space := &addressSpace{symbols: newSymbols(f), relocated: map[*input.Section][]byte{}}
	if f.Type == elf.ET_REL {
		const gap = 16 // keeps a section's end apart from the next, and all from null
		for _, s := range f.Sections {
			start := addr.AlignUp(space.externals, gap) + gap
			space.starts = append(space.starts, start)
			space.externals = start + addr.In(len(s.Data)) + 1
		}
	}
	return space
}

// find returns the section that holds an address, if any, and the address as the file has it.
func (space *addressSpace) find(a addr.In) (*input.Section, addr.In) {
	if space.starts == nil {
		return space.file.SectionAt(a), a
	}
	i := sort.Search(len(space.starts), func(i int) bool { return space.starts[i] > a }) - 1
	if i <= 0 || a >= space.externals {
		return nil, a
	}
	return space.file.Sections[i], a - space.starts[i]
}

func (space *addressSpace) name(a addr.In) location {
	table := &space.file.Symbols
	isExternal := space.starts != nil && a >= space.externals && uint64(a-space.externals) < uint64(len(table.All))
	if isExternal {
		return location{Name: table.Name(&table.All[a-space.externals])}
	}
	return space.locate(space.find(a))
}

func (space *addressSpace) section(s *input.Section) (_ unwind.Section, err error) {
	f := space.file
	section := unwind.Section{Name: s.Name, Addr: s.Start, Data: s.Data, Order: f.Order, PointerSize: f.PointerSize()}
	if space.starts != nil {
		if space.relocated[s] == nil {
			space.relocated[s], err = space.relocate(s)
		}
		section.Addr = space.starts[s.Index]
		section.Data = space.relocated[s]
	}
	return section, err
}

func (space *addressSpace) relocate(s *input.Section) ([]byte, error) {
	f := space.file
	if s.Relocs == nil {
		return s.Data, nil
	}
	relocs, err := machines.ReadRelocs(f, s.Relocs)
	if err != nil {
		return nil, err
	}
	data := slices.Clone(s.Data)
	for _, r := range relocs {
		formula, size := machines.FormulaOf(f, r.Type())
		switch {
		case formula == machines.Adjusts:
			continue
		case formula == machines.UnknownFormula:
			return nil, fmt.Errorf("section %q, offset %s: unsupported relocation type %d on %s", s.Name, r.At, r.Type(), machines.Name(f))
		case uint64(r.At) > uint64(len(data)) || len(data[r.At:]) < size:
			return nil, fmt.Errorf("section %q: a relocation at %s lies outside it; the file is damaged", s.Name, r.At)
		}
		field := data[r.At:]
		value := space.externals + addr.In(r.Symbol())
		if home := f.Symbols.Home(r.Symbol()); home != nil {
			value = space.starts[home.Index] + f.Symbols.All[r.Symbol()].Value
		}
		stored := addr.In(f.Order.Uint32(field))
		if size == 8 {
			stored = addr.In(f.Order.Uint64(field))
		}
		value += addr.In(r.Addend)
		if s.Relocs.AddendsInPlace() {
			value += stored
		}
		switch formula {
		case machines.StoresDistance:
			value -= space.starts[s.Index] + r.At
		case machines.Adds:
			value += stored
		case machines.Subtracts:
			value = stored - value
		}
		if size == 8 {
			f.Order.PutUint64(field, uint64(value))
		} else {
			f.Order.PutUint32(field, uint32(value))
		}
	}
	return data, nil
}
