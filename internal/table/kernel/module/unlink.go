package module

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/x86"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// Unlink makes a module of a rewrite of its linked form. m is its address map.
// It keeps so many bytes of the room for counters.
func Unlink(rewritten *input.File, m *addrmap.Map, counters uint64) ([]byte, error) {
	o, err := readObject(rewritten)
	if err != nil {
		return nil, fmt.Errorf("internal error: in the rewritten module: %w", err)
	}
	if s := o.section(kernel.ModuleCounters); counters == 0 {
		o.remove(s)
	} else {
		s.size = counters
	}
	text, names := o.section(".text"), newNamer(o)
	if err := relocateNewCode(text, m, names); err != nil {
		return nil, err
	}
	if err := o.unlinkORC(names); err != nil {
		return nil, err
	}
	text.resize(o.usedText(text, m), int3)
	const cacheLine = 64
	text.align = max(text.align, cacheLine)
	if err := o.clearFields(); err != nil {
		return nil, err
	}
	for _, s := range o.sections {
		s.start = 0
	}
	for _, s := range o.symbols {
		if s.isImport() {
			s.Shndx = uint16(elf.SHN_UNDEF)
			s.Value = 0
		}
	}
	return o.encode(elf.ET_REL)
}

// namer finds the section or the import that an address of the linked form means.
type namer struct {
	*object
	areas []area // by address
}

// area is a section, or else an import.
type area struct {
	addr.Range
	section  *section
	imported *symbol
}

func newNamer(o *object) *namer {
	n := &namer{object: o}
	for _, s := range o.sections {
		if s.loaded() {
			n.areas = append(n.areas, area{Range: addr.Range{Start: s.start, End: s.start + addr.In(s.size)}, section: s})
		}
	}
	for _, s := range o.symbols {
		if s.isImport() {
			n.areas = append(n.areas, area{Range: addr.Range{Start: s.Value, End: s.Value}, imported: s})
		}
	}
	slices.SortFunc(n.areas, func(a, b area) int { return cmp.Compare(a.Start, b.Start) })
	return n
}

// near returns nil if a is near nothing.
func (n *namer) near(a addr.In) *area {
	i := sort.Search(len(n.areas), func(i int) bool { return n.areas[i].End+gap/2 > a })
	if i == len(n.areas) || a < n.areas[i].Start-gap/2 {
		return nil
	}
	return &n.areas[i]
}

// relocate adds a relocation for the 32-bit distance at an offset of s, which names target.
func (n *namer) relocate(s *section, offset uint64, target addr.In) error {
	to := n.near(target)
	if to == nil {
		return fmt.Errorf("%q+%#x: nothing lies at the address that it names; the file is damaged", s.name, offset)
	}
	r := reloc{offset: offset, kind: elf.R_X86_64_PC32, symbol: to.imported}
	if to.section != nil {
		r.symbol = n.symbolOf(to.section)
	}
	r.addend = isa.Rel32.Get(s.data[offset:]) + int64(s.start) + int64(offset) - int64(r.symbol.address())
	s.relocs = append(s.relocs, r)
	return nil
}

// relocateNewCode adds a relocation for each distance that leaves .text and has none: those of new jumps, and of probes.
func relocateNewCode(text *section, m *addrmap.Map, names *namer) error {
	carried := text.relocs
	whole := addr.Range{Start: text.start, End: text.start + addr.In(text.size)}
	for i := range m.Fragments {
		f := &m.Fragments[i]
		if !whole.Contains(addr.In(f.Start)) {
			return fmt.Errorf("internal error: the code at %s lies outside .text", f.Start)
		}
		for span := range f.Spans {
			// Code that moved as a whole may hold data, and has kept its relocations.
			if f.Whole && span.Kind == addrmap.Copied {
				continue
			}
			var inst isa.Inst
			for at := addr.In(span.Out); at < addr.In(span.OutRange().End); at += addr.In(inst.Len) {
				x86.Arch{}.Decode(text.data[at-text.start:], at, &inst)
				if inst.Field != isa.Rel32 || whole.Contains(inst.Target) {
					continue
				}
				offset := uint64(at-text.start) + uint64(inst.FieldOffset)
				if _, has := slices.BinarySearchFunc(carried, offset, func(r reloc, offset uint64) int { return cmp.Compare(r.offset, offset) }); has {
					continue
				}
				if err := names.relocate(text, offset, inst.Target); err != nil {
					return err
				}
			}
		}
	}
	slices.SortFunc(text.relocs, func(a, b reloc) int { return cmp.Compare(a.offset, b.offset) })
	return nil
}

// usedText returns the size of .text without the room at its end that nothing fills or names.
func (o *object) usedText(text *section, m *addrmap.Map) uint64 {
	used := len(text.data)
	for used > 0 && text.data[used-1] == int3 {
		used--
	}
	size := int64(used)
	for i := range m.Fragments {
		size = max(size, int64(addr.In(m.Fragments[i].End)-text.start))
	}
	for _, s := range o.symbols {
		if s.home == text {
			size = max(size, int64(s.Value)+int64(s.Size))
		}
	}
	for _, s := range o.sections {
		for _, r := range s.relocs {
			if r.symbol.home == text {
				size = max(size, int64(r.symbol.Value)+r.addend)
			}
			if s == text {
				size = max(size, int64(r.offset)+int64(r.field().Size()))
			}
		}
	}
	if size == 0 {
		return 0
	}
	// A trap follows, so that the return address of a last call still lies in the module.
	return min(addr.AlignUp(uint64(size)+1, functionAlign), text.size)
}

// clearFields leaves each relocated field to the loader, once it is sure that the loader will put the same there.
func (o *object) clearFields() error {
	for _, s := range o.sections {
		for _, r := range s.relocs {
			if !bytes.Equal(r.bytes(s), r.value(s)) {
				return fmt.Errorf("internal error: %q+%#x: the relocation does not give what the field holds", s.name, r.offset)
			}
			clear(r.bytes(s))
		}
	}
	return nil
}
