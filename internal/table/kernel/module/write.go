package module

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// writer makes the file of an object.
type writer struct {
	*object
	file         []byte
	headers      []elf.Section64
	sectionNames []byte
	sectionIndex map[*section]uint32
	symbolIndex  map[*symbol]uint32
}

// encode returns a file of type ET_REL, or one of type ET_EXEC with a segment for each loaded section.
func (o *object) encode(kind elf.Type) ([]byte, error) {
	w := &writer{object: o, headers: make([]elf.Section64, 1), sectionNames: []byte{0},
		sectionIndex: map[*section]uint32{}, symbolIndex: make(map[*symbol]uint32, len(o.symbols))}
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
	w.file = make([]byte, int(h.Ehsize)+int(h.Phnum)*int(h.Phentsize), o.sizeHint())
	w.addSections()
	symbols := w.addSymbols()
	for _, s := range o.sections {
		w.addRelocs(s, symbols)
	}
	h.Shstrndx = uint16(w.addSectionNames())
	h.Shnum = uint16(len(w.headers))
	h.Shoff = w.align(8)
	file, err := binary.Append(w.file, binary.LittleEndian, w.headers)
	if err != nil {
		return nil, err
	}
	_, headerErr := binary.Encode(file, binary.LittleEndian, h)
	_, err = binary.Encode(file[h.Ehsize:], binary.LittleEndian, w.segments(mapped))
	return file, cmp.Or(headerErr, err)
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

// align pads the file, and returns its size.
func (w *writer) align(to uint64) uint64 {
	size := addr.AlignUp(uint64(len(w.file)), to)
	w.file = append(w.file, make([]byte, size-uint64(len(w.file)))...)
	return size
}

// add appends a section, and returns its index.
func (w *writer) add(name string, h elf.Section64, data []byte) uint32 {
	const maxFileAlign = 64 // the loader copies each section to its place
	h.Name = uint32(len(w.sectionNames))
	w.sectionNames = append(append(w.sectionNames, name...), 0)
	h.Off = w.align(min(h.Addralign, maxFileAlign))
	h.Size = max(h.Size, uint64(len(data)))
	w.file = append(w.file, data...)
	w.headers = append(w.headers, h)
	return uint32(len(w.headers) - 1)
}

// addSections puts the loaded sections first, as a linker does.
func (w *writer) addSections() {
	for _, loaded := range []bool{true, false} {
		for _, s := range w.sections {
			if s.loaded() == loaded {
				h := elf.Section64{Type: uint32(s.kind), Flags: uint64(s.flags), Addr: uint64(s.start), Size: s.size, Addralign: s.align, Entsize: s.entrySize}
				w.sectionIndex[s] = w.add(s.name, h, s.data)
			}
		}
	}
	for _, s := range w.sections {
		w.headers[w.sectionIndex[s]].Link = w.sectionIndex[s.link]
	}
}

// addSymbols returns the index of .symtab.
func (w *writer) addSymbols() uint32 {
	le := binary.LittleEndian
	table, names := make([]byte, input.SymbolSize), []byte{0}
	var firstGlobal uint32
	for _, local := range []bool{true, false} {
		firstGlobal = uint32(len(table) / input.SymbolSize)
		for _, s := range w.symbols {
			if s.IsLocal() != local {
				continue
			}
			w.symbolIndex[s] = uint32(len(table) / input.SymbolSize)
			name, home := 0, s.Shndx
			if s.name != "" {
				name = len(names)
				names = append(append(names, s.name...), 0)
			}
			if s.home != nil {
				home = uint16(w.sectionIndex[s.home])
			}
			table = append(le.AppendUint32(table, uint32(name)), s.Info, s.Other)
			table = le.AppendUint64(le.AppendUint64(le.AppendUint16(table, home), uint64(s.address())), s.Size)
		}
	}
	nameTable := w.add(".strtab", elf.Section64{Type: uint32(elf.SHT_STRTAB), Addralign: 1}, names)
	return w.add(".symtab", elf.Section64{Type: uint32(elf.SHT_SYMTAB), Link: nameTable, Info: firstGlobal, Addralign: 8, Entsize: input.SymbolSize}, table)
}

func (w *writer) addRelocs(s *section, symbols uint32) {
	if len(s.relocs) == 0 {
		return
	}
	le := binary.LittleEndian
	table := make([]byte, 0, input.RelocSize*len(s.relocs))
	for _, r := range s.relocs {
		table = le.AppendUint64(table, uint64(s.start)+r.offset)
		table = le.AppendUint64(table, elf.R_INFO(w.symbolIndex[r.symbol], uint32(r.kind)))
		table = le.AppendUint64(table, uint64(r.addend))
	}
	w.add(".rela"+s.name, elf.Section64{Type: uint32(elf.SHT_RELA), Flags: uint64(elf.SHF_INFO_LINK), Link: symbols, Info: w.sectionIndex[s],
		Addralign: 8, Entsize: input.RelocSize}, table)
}

func (w *writer) addSectionNames() uint32 {
	const name = ".shstrtab"
	return w.add(name, elf.Section64{Type: uint32(elf.SHT_STRTAB), Addralign: 1}, slices.Concat(w.sectionNames, []byte(name+"\x00")))
}

func (w *writer) segments(mapped []*section) (segments []elf.Prog64) {
	for _, s := range mapped {
		flags := elf.PF_R
		if s.isCode() {
			flags |= elf.PF_X
		} else if s.flags&elf.SHF_WRITE != 0 {
			flags |= elf.PF_W
		}
		segments = append(segments, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(flags), Off: w.headers[w.sectionIndex[s]].Off,
			Vaddr: uint64(s.start), Paddr: uint64(s.start), Filesz: uint64(len(s.data)), Memsz: s.size, Align: 1})
	}
	return segments
}
