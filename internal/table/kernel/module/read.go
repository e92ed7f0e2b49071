package module

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

func isDWARF(s *input.Section) bool {
	return !s.Loaded() && (strings.HasPrefix(s.Name, ".debug_") || strings.HasPrefix(s.Name, ".zdebug_"))
}

// isLeftOut tells the sections that only tools read, and that would be wrong after a rewrite.
func isLeftOut(s *input.Section) bool {
	return !s.Loaded() && (isDWARF(s) || s.Relocs != nil || s.Type == elf.SHT_GROUP || s.Name == ".llvm_addrsig")
}

// reader turns a file into an object. Its slices go by the file's indexes, and hold nil for what is left out.
type reader struct {
	object
	file      *input.File
	ofSection []*section
	ofSymbol  []*symbol
}

// readObject reads a module, linked or not. The object has its own copy of all bytes.
func readObject(f *input.File) (*object, error) {
	if len(f.Symbols.All) == 0 {
		return nil, errors.New("is a module without symbols, which no kernel can load; use it as it was before it was stripped")
	}
	r := &reader{object: object{header: f.Header}, file: f}
	for _, step := range []func() error{r.readSections, r.readSymbols, r.readRelocs} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return &r.object, nil
}

// base is what the file adds to an offset in a section. The addresses in a relocatable file mean nothing.
func (r *reader) base(s *input.Section) addr.In {
	if r.file.Type == elf.ET_REL {
		return 0
	}
	return s.Start
}

func (r *reader) readSections() error {
	const maxSections = 30000 // each may come with relocations, and ELF reserves the indexes from 65,280 on
	f := r.file
	if len(f.Sections) > maxSections {
		return fmt.Errorf("has %d sections, and the limit for a module is %d", len(f.Sections), maxSections)
	}
	r.ofSection = make([]*section, len(f.Sections))
	stored := 0
	for _, in := range f.Sections[1:] {
		stored += len(in.Data)
		switch {
		case stored > len(f.Data):
			return fmt.Errorf("section %q overlaps another; the file is damaged", in.Name)
		case in.Loaded() && in.Type == elf.SHT_RELA:
			return errors.New("is a live patch, whose relocations cannot be carried; leave it as it is")
		case in.IsStaticRelocs() && (in.Type != elf.SHT_RELA || f.SectionByIndex(input.SectionIndex(in.Info)) == nil):
			return fmt.Errorf("section %q has relocations that the kernel cannot apply; the file is damaged", in.Name)
		case in.IsStaticRelocs() || isLeftOut(in) || in.Type == elf.SHT_NULL || in == f.Symbols.Section || in == f.Symbols.Strings || in == f.SectionNames:
			continue
		case in.Type == elf.SHT_SYMTAB || in.Type == elf.SHT_DYNSYM || in.Type == elf.SHT_DYNAMIC || in.Type == elf.SHT_SYMTAB_SHNDX,
			in.Loaded() && in.Flags&elf.SHF_EXECINSTR != 0 && (in.Type != elf.SHT_PROGBITS || in.Flags&elf.SHF_WRITE != 0):
			return fmt.Errorf("section %q is of a kind that no module has; the file is damaged", in.Name)
		}
		s := &section{name: in.Name, kind: in.Type, flags: in.Flags &^ elf.SHF_GROUP, start: r.base(in), size: in.Size(),
			align: max(in.Align, 1), entrySize: in.EntrySize, data: bytes.Clone(in.Data)}
		r.ofSection[in.Index] = s
		r.sections = append(r.sections, s)
	}
	for i, s := range r.ofSection {
		if linked := f.SectionByIndex(f.Sections[i].Link); s != nil && linked != nil {
			s.link = r.ofSection[linked.Index]
		}
	}
	return nil
}

func (r *reader) readSymbols() error {
	table := &r.file.Symbols
	r.ofSymbol = make([]*symbol, len(table.All))
	r.ofSymbol[0] = &symbol{}
	for i := 1; i < len(table.All); i++ {
		s := &symbol{Symbol: table.All[i], name: table.Name(&table.All[i])}
		if s.IsDefined() && s.Shndx != uint16(elf.SHN_ABS) {
			home := r.file.SectionByIndex(input.SectionIndex(s.Shndx))
			if home == nil {
				return fmt.Errorf("symbol %q lies in section %d, which does not exist; the file is damaged", s.name, s.Shndx)
			}
			s.home = r.ofSection[home.Index]
			if s.home == nil {
				continue
			}
			s.Value -= r.base(home)
			if s.home.isCode() && (uint64(s.Value) > s.home.size || s.Size > s.home.size-uint64(s.Value)) {
				return fmt.Errorf("symbol %q reaches past the end of %q; the file is damaged", s.name, home.Name)
			}
			if s.IsSection() && s.Value == 0 {
				s.home.self = s
			}
		}
		r.ofSymbol[i] = s
		r.symbols = append(r.symbols, s)
	}
	return nil
}

func (r *reader) readRelocs() error {
	for i, s := range r.ofSection {
		if s == nil {
			continue
		}
		in := r.file.Sections[i]
		stored, err := r.file.StaticRelocs(in)
		if err != nil {
			return err
		}
		s.relocs = make([]reloc, 0, len(stored))
		var free uint64 // the first byte behind the last field
		for _, e := range stored {
			rel := reloc{uint64(e.At - r.base(in)), elf.R_X86_64(e.Type()), r.ofSymbol[e.Symbol()], e.Addend}
			size := uint64(rel.field().Size())
			switch {
			case rel.kind == elf.R_X86_64_NONE:
				continue
			case size == 0:
				return fmt.Errorf("%q+%#x: the kernel cannot apply a relocation of type %v; the file is damaged", s.name, rel.offset, rel.kind)
			case rel.offset < free || rel.offset > uint64(len(s.data)) || size > uint64(len(s.data))-rel.offset:
				return fmt.Errorf("%q+%#x: the relocation overlaps another, or the end of the section; the file is damaged", s.name, rel.offset)
			case rel.symbol == nil || rel.symbol.home != nil && !rel.symbol.home.loaded():
				return fmt.Errorf("%q+%#x: the relocation names something that is not loaded; the file is damaged", s.name, rel.offset)
			}
			free = rel.offset + size
			s.relocs = append(s.relocs, rel)
		}
	}
	return nil
}
