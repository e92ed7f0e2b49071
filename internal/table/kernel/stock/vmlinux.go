package stock

import (
	"debug/elf"
	"encoding/binary"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// vmlinux returns a copy of the stripped file with the recovered symbols and relocations.
func (m *image) vmlinux(stripped []byte) []byte {
	const perName, headers = 32, 1 << 17
	room := len(stripped) + len(m.symbols)*(input.SymbolSize+perName) + len(m.fields)*input.RelocSize + headers
	w := newWriter(append(make([]byte, 0, room), stripped...))
	// Each section's symbol gets the index that the section has.
	indexes := make([]uint32, len(m.file.Sections))
	for _, s := range m.file.Sections[1:] {
		if s.Loaded() {
			indexes[s.Index] = w.describe(s.Name, headerOf(s))
		}
	}
	table, names, locals := m.symbolTable(w.headers[1:], indexes)
	for _, s := range m.file.Sections[1:] {
		if isOurs(s) {
			w.describe(s.Name, headerOf(s))
		}
	}
	strtab := w.add(".strtab", elf.Section64{Type: uint32(elf.SHT_STRTAB), Addralign: 1}, names)
	symtab := w.add(".symtab", elf.Section64{Type: uint32(elf.SHT_SYMTAB), Link: strtab, Info: locals, Addralign: 8, Entsize: input.SymbolSize}, table)
	var relocs []byte
	for _, s := range m.file.LoadedSections() {
		relocs = relocs[:0]
		fields := m.fieldsIn(s.Range)
		for i := range fields {
			relocs = fields[i].appendReloc(relocs, indexes)
		}
		if len(relocs) > 0 {
			w.add(".rela"+s.Name, elf.Section64{Type: uint32(elf.SHT_RELA), Flags: uint64(elf.SHF_INFO_LINK), Link: symtab, Info: indexes[s.Index],
				Addralign: 8, Entsize: input.RelocSize}, relocs)
		}
	}
	return w.finish(m.file.Header)
}

// isOurs tells the unloaded sections that a rewrite adds for gobolt's other commands.
func isOurs(s *input.Section) bool {
	return !s.Loaded() && len(s.Data) > 0 && !s.IsStaticRelocs() && strings.Contains(s.Name, ".gobolt.") && s.Name != recordSection
}

// symbolTable numbers the symbols, and returns .symtab, .strtab and the count of local symbols.
func (m *image) symbolTable(sections []elf.Section64, indexes []uint32) (table, names []byte, locals uint32) {
	table = make([]byte, input.SymbolSize, (1+len(sections)+len(m.symbols))*input.SymbolSize)
	names = []byte{0}
	put := func(name int, info uint8, section uint32, value, size uint64) {
		table = binary.LittleEndian.AppendUint32(table, uint32(name))
		table = binary.LittleEndian.AppendUint16(append(table, info, 0), uint16(section))
		table = binary.LittleEndian.AppendUint64(table, value)
		table = binary.LittleEndian.AppendUint64(table, size)
	}
	for i, s := range sections {
		put(0, elf.ST_INFO(elf.STB_LOCAL, elf.STT_SECTION), uint32(i+1), s.Addr, 0)
	}
	for _, local := range []bool{true, false} {
		locals = uint32(len(table) / input.SymbolSize)
		for i := range m.symbols {
			if s := &m.symbols[i]; (s.bind == elf.STB_LOCAL) == local {
				s.index = input.SymbolIndex(len(table) / input.SymbolSize)
				put(len(names), elf.ST_INFO(s.bind, s.kind), indexes[s.home.Index], uint64(s.at), s.size)
				names = append(append(names, s.name...), 0)
			}
		}
	}
	return table, names, locals
}

func (f *field) appendReloc(relocs []byte, indexes []uint32) []byte {
	kind := elf.R_X86_64_PC32
	switch f.form {
	case isa.Abs64:
		kind = elf.R_X86_64_64
	case isa.Abs32S:
		kind = elf.R_X86_64_32S
	}
	var index input.SymbolIndex
	var value addr.In
	if f.symbol != nil {
		index, value = f.symbol.index, f.symbol.at
	} else {
		index, value = input.SymbolIndex(indexes[f.section.Index]), f.section.Start
	}
	relocs = binary.LittleEndian.AppendUint64(relocs, uint64(f.at))
	relocs = binary.LittleEndian.AppendUint64(relocs, input.RelocInfo(index, input.RelocType(kind)))
	return binary.LittleEndian.AppendUint64(relocs, uint64(f.sum()-value))
}
