package stock

import (
	"debug/elf"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/sectionwriter"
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
			indexes[s.Index] = w.Describe(s.Name, headerOf(s))
		}
	}
	symbols := m.symbolTable(w.Headers[1:], indexes)
	for _, s := range m.file.Sections[1:] {
		if isOurs(s) {
			w.Describe(s.Name, headerOf(s))
		}
	}
	symtab := w.AddSymbols(symbols)
	var relocs []byte
	for _, s := range m.file.LoadedSections() {
		relocs = relocs[:0]
		fields := m.fieldsIn(s.Range)
		for i := range fields {
			relocs = fields[i].appendReloc(relocs, indexes)
		}
		w.AddRelocs(s.Name, indexes[s.Index], symtab, relocs)
	}
	return w.Finish(m.file.Header)
}

// newWriter adds unloaded sections to the loaded part of a kernel's file.
func newWriter(loaded []byte) *sectionwriter.Writer {
	const align = 8
	return sectionwriter.New(loaded, align, align)
}

func headerOf(s *input.Section) elf.Section64 {
	return elf.Section64{Type: uint32(s.Type), Flags: uint64(s.Flags), Addr: uint64(s.Start), Off: uint64(s.Offset), Size: s.Size(),
		Addralign: s.Align, Entsize: s.EntrySize}
}

// isOurs tells the unloaded sections that a rewrite adds for gobolt's other commands.
func isOurs(s *input.Section) bool {
	return !s.Loaded() && len(s.Data) > 0 && !s.IsStaticRelocs() && strings.Contains(s.Name, ".gobolt.") && s.Name != recordSection
}

// symbolTable gives each symbol its index, behind those of the sections.
func (m *image) symbolTable(sections []elf.Section64, indexes []uint32) *sectionwriter.Symbols {
	table := sectionwriter.NewSymbols(len(sections) + len(m.symbols))
	for i, s := range sections {
		table.Add("", elf.Sym64{Info: elf.ST_INFO(elf.STB_LOCAL, elf.STT_SECTION), Shndx: uint16(i + 1), Value: s.Addr})
	}
	for _, local := range []bool{true, false} {
		for i := range m.symbols {
			if s := &m.symbols[i]; (s.bind == elf.STB_LOCAL) == local {
				stored := elf.Sym64{Info: elf.ST_INFO(s.bind, s.kind), Shndx: uint16(indexes[s.home.Index]), Value: uint64(s.at), Size: s.size}
				s.index = input.SymbolIndex(table.Add(s.name, stored))
			}
		}
	}
	return table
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
	info := input.RelocInfo(index, input.RelocType(kind))
	return sectionwriter.AppendReloc(relocs, elf.Rela64{Off: uint64(f.at), Info: info, Addend: int64(f.sum() - value)})
}
