package module

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

const functionAlign = 16

// isText tells the sections whose code may move. The loader treats them all alike.
func isText(name string) bool {
	return name == ".text" || strings.HasPrefix(name, ".text.") || name == ".ltext" || name == ".bolt.text"
}

// joinSections makes one .text of all code that may move, and returns it. The distances in it then need
// no relocations, wherever the code goes. It also joins the lists of patchable entries, of which each such section has its own.
func (o *object) joinSections() (*section, error) {
	text := o.section(".text")
	if text == nil {
		text = &section{name: ".text", kind: elf.SHT_PROGBITS, flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, align: functionAlign}
		o.sections = slices.Insert(o.sections, 0, text)
	}
	if !text.isCode() {
		return nil, errors.New("its .text is no code; the file is damaged")
	}
	type place struct {
		into   *section
		offset uint64
	}
	joined, entries := map[*section]place{}, o.section(kernel.PatchableEntries)
	for _, s := range o.sections {
		switch {
		case s == text || s == entries:
		case s.isCode() && isText(s.name):
			if s.align > gap {
				return nil, fmt.Errorf("section %q is aligned to more than a page, which the kernel cannot do", s.name)
			}
			// A trap keeps the end of one section from being the start of the next.
			text.resize(addr.AlignUp(text.size+1, max(s.align, functionAlign)), int3)
			joined[s] = place{text, text.absorb(s)}
		case s.name == kernel.PatchableEntries && s.kind == elf.SHT_PROGBITS && entries.kind == s.kind && entries.flags == s.flags:
			joined[s] = place{entries, entries.absorb(s)}
		}
		if text.size > maxText {
			return nil, fmt.Errorf("has more than %d MiB of code, the limit for a module", maxText>>20)
		}
	}
	o.sections = slices.DeleteFunc(o.sections, func(s *section) bool { return joined[s].into != nil })
	for _, s := range o.sections {
		s.link = cmp.Or(joined[s.link].into, s.link)
		for i := range s.relocs {
			r := &s.relocs[i]
			if to, is := joined[r.symbol.home]; is && r.symbol.IsSection() {
				r.addend += int64(r.symbol.Value) + int64(to.offset)
				r.symbol = o.symbolOf(to.into)
			}
		}
	}
	o.symbols = slices.DeleteFunc(o.symbols, func(s *symbol) bool { return s.IsSection() && joined[s.home].into != nil })
	for _, s := range o.symbols {
		if to, is := joined[s.home]; is {
			s.home = to.into
			s.Value += addr.In(to.offset)
		}
	}
	return text, nil
}

// absorb appends the bytes and the relocations of another section, and returns their offset.
func (s *section) absorb(other *section) uint64 {
	offset := s.size
	s.data = append(s.data, other.data...)
	s.size += other.size
	s.align = max(s.align, other.align)
	for _, r := range other.relocs {
		r.offset += offset
		s.relocs = append(s.relocs, r)
	}
	return offset
}
