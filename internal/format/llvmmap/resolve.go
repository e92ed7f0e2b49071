package llvmmap

import (
	"debug/elf"
	"fmt"
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa/machines"
)

// Target is the code that an Address names.
type Target struct {
	At addr.In
	// Section is set in an object file, where At counts from its start, unless Symbol is not defined there.
	Section *input.Section
	// Symbol is that of the relocation, in an object file.
	Symbol input.SymbolIndex
}

// Resolver gives the targets of the addresses in one section.
type Resolver struct {
	file    *input.File
	section *input.Section
	relocs  map[uint64][]input.Reloc // by field; nil in a linked file
	inPlace bool                     // whether addends are in the fields
}

// NewResolver reads the relocations of s, if f is an object file.
func NewResolver(f *input.File, s *input.Section) (*Resolver, error) {
	r := &Resolver{file: f, section: s}
	if f.Type != elf.ET_REL || len(s.Data) == 0 {
		return r, nil
	}
	if s.Relocs == nil {
		return nil, fmt.Errorf("section %q (number %d) has no relocation section, so its addresses are unknown", s.Name, s.Index)
	}
	relocs, err := machines.ReadRelocs(f, s.Relocs)
	if err != nil {
		return nil, err
	}
	r.inPlace = s.Relocs.AddendsInPlace()
	r.relocs = make(map[uint64][]input.Reloc, len(relocs))
	for _, reloc := range relocs {
		if reloc.Type() != 0 { // which does nothing, on every machine
			r.relocs[uint64(reloc.At)] = append(r.relocs[uint64(reloc.At)], reloc)
		}
	}
	return r, nil
}

// Resolve returns what an address of the section names.
func (r *Resolver) Resolve(a Address) (Target, error) {
	if r.relocs == nil {
		return Target{At: a.Value}, nil
	}
	fail := func(format string, args ...any) (Target, error) {
		return Target{}, fmt.Errorf("section %q (number %d), offset %#x: %s", r.section.Name, r.section.Index, a.Field, fmt.Sprintf(format, args...))
	}
	relocs := r.relocs[a.Field]
	if len(relocs) != 1 {
		return fail("the address has %d relocations, not one", len(relocs))
	}
	reloc := relocs[0]
	size, known := machines.AddressSize(r.file, reloc.Type())
	switch {
	case !known:
		return fail("unsupported relocation type %d for an address on %s", reloc.Type(), machines.Name(r.file))
	case size > a.Size:
		return fail("relocation type %d fills %d bytes, but the address has %d", reloc.Type(), size, a.Size)
	}
	addend := addr.In(reloc.Addend)
	if r.inPlace {
		c := r.file.Cursor(r.section)
		c.Seek(a.Field)
		addend = addr.In(c.Uint(size))
	}
	symbols := &r.file.Symbols
	at := symbols.All[reloc.Symbol()].Value + addend
	if size == 4 {
		at &= math.MaxUint32
	}
	return Target{at, symbols.Home(reloc.Symbol()), reloc.Symbol()}, nil
}
