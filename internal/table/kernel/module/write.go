package module

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/sectionwriter"
)

// writer makes the file of an object.
type writer struct {
	*object
	file         *sectionwriter.Writer
	sectionIndex map[*section]uint32
	symbolIndex  map[*symbol]uint32
}

// encode returns a file of type ET_REL, or one of type ET_EXEC with a segment for each loaded section.
func (o *object) encode(kind elf.Type) ([]byte, error) {
	w := &writer{object: o, sectionIndex: map[*section]uint32{}, symbolIndex: make(map[*symbol]uint32, len(o.symbols))}
	h := o.header
	h.Type, h.Entry, h.Phoff, h.Phentsize, h.Phnum = uint16(kind), 0, 0, 0, 0
	h.Ehsize = uint16(binary.Size(h))
	h.Shentsize = uint16(binary.Size(elf.Section64{}))
	var mapped []*section
	if kind == elf.ET_EXEC {
		mapped = slices.DeleteFunc(slices.Clone(o.sections), func(s *section) bool { return !s.loaded() || s.size == 0 })
		slices.SortFunc(mapped, func(a, b *section) int { return cmp.Compare(a.start, b.start) })
		h.Phoff, h.Phentsize, h.Phnum = uint64(h.Ehsize), uint16(binary.Size(elf.Prog64{})), uint16(len(mapped))
	}
	const maxFileAlign = 64 // the loader copies each section to its place
	w.file = sectionwriter.New(make([]byte, int(h.Ehsize)+int(h.Phnum)*int(h.Phentsize), o.sizeHint()), 1, maxFileAlign)
	w.addSections()
	symbols := w.addSymbols()
	for _, s := range o.sections {
		w.addRelocs(s, symbols)
	}
	file := w.file.Finish(h)
	_, err := binary.Encode(file[h.Ehsize:], binary.LittleEndian, w.segments(mapped))
	return file, err
}

// sizeHint is about the size of the file.
func (o *object) sizeHint() int {
	const perSection, perSymbol = 512, 64
	size := perSection*(1+len(o.sections)) + perSymbol*len(o.symbols)
	for _, s := range o.sections {
		size += len(s.data) + input.RelocSize*len(s.relocs)
	}
	return size
}

// addSections puts the loaded sections first, as a linker does.
func (w *writer) addSections() {
	for _, loaded := range []bool{true, false} {
		for _, s := range w.sections {
			if s.loaded() == loaded {
				h := elf.Section64{Type: uint32(s.kind), Flags: uint64(s.flags), Addr: uint64(s.start), Size: s.size, Addralign: s.align, Entsize: s.entrySize}
				w.sectionIndex[s] = w.file.Add(s.name, h, s.data)
			}
		}
	}
	for _, s := range w.sections {
		w.file.Headers[w.sectionIndex[s]].Link = w.sectionIndex[s.link]
	}
}

// addSymbols returns the index of .symtab.
func (w *writer) addSymbols() uint32 {
	table := sectionwriter.NewSymbols(len(w.symbols))
	for _, local := range []bool{true, false} {
		for _, s := range w.symbols {
			if s.IsLocal() != local {
				continue
			}
			stored := elf.Sym64{Info: s.Info, Other: s.Other, Shndx: s.Shndx, Value: uint64(s.address()), Size: s.Size}
			if s.home != nil {
				stored.Shndx = uint16(w.sectionIndex[s.home])
			}
			w.symbolIndex[s] = table.Add(s.name, stored)
		}
	}
	return w.file.AddSymbols(table)
}

func (w *writer) addRelocs(s *section, symbols uint32) {
	table := make([]byte, 0, input.RelocSize*len(s.relocs))
	for _, r := range s.relocs {
		info := elf.R_INFO(w.symbolIndex[r.symbol], uint32(r.kind))
		table = sectionwriter.AppendReloc(table, elf.Rela64{Off: uint64(s.start) + r.offset, Info: info, Addend: r.addend})
	}
	w.file.AddRelocs(s.name, w.sectionIndex[s], symbols, table)
}

func (w *writer) segments(mapped []*section) (segments []elf.Prog64) {
	for _, s := range mapped {
		flags := elf.PF_R
		if s.isCode() {
			flags |= elf.PF_X
		} else if s.flags&elf.SHF_WRITE != 0 {
			flags |= elf.PF_W
		}
		segments = append(segments, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(flags), Off: w.file.Headers[w.sectionIndex[s]].Off,
			Vaddr: uint64(s.start), Paddr: uint64(s.start), Filesz: uint64(len(s.data)), Memsz: s.size, Align: 1})
	}
	return segments
}
