// Package sectionwriter builds a 64-bit little-endian ELF file from its sections, one after another.
// It is for the forms into which a kernel or a module is converted. A rewrite's output is written by emit.
package sectionwriter

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// Writer is a file that is being built.
type Writer struct {
	// Data starts with room for the ELF header.
	Data []byte
	// Headers are those of the sections, by index.
	Headers []elf.Section64

	names                 []byte
	leastAlign, mostAlign uint64
}

// New goes on behind data. A section is aligned in the file as it is in memory, but within the two bounds.
func New(data []byte, leastAlign, mostAlign uint64) *Writer {
	return &Writer{Data: data, Headers: make([]elf.Section64, 1), names: []byte{0}, leastAlign: leastAlign, mostAlign: mostAlign}
}

// Describe adds the header of a section that is in place, and returns its index.
func (w *Writer) Describe(name string, h elf.Section64) uint32 {
	h.Name = uint32(len(w.names))
	w.names = append(append(w.names, name...), 0)
	w.Headers = append(w.Headers, h)
	return uint32(len(w.Headers) - 1)
}

// Add appends a section, and returns its index. Only one of type SHT_NOBITS keeps the size in its header.
func (w *Writer) Add(name string, h elf.Section64, content []byte) uint32 {
	h.Off = w.pad(min(max(h.Addralign, w.leastAlign), w.mostAlign))
	if elf.SectionType(h.Type) != elf.SHT_NOBITS {
		h.Size = uint64(len(content))
	}
	w.Data = append(w.Data, content...)
	return w.Describe(name, h)
}

// pad aligns the end of the file, and returns it.
func (w *Writer) pad(align uint64) uint64 {
	size := addr.AlignUp(uint64(len(w.Data)), align)
	w.Data = append(w.Data, make([]byte, size-uint64(len(w.Data)))...)
	return size
}

// AddSymbols appends .strtab and .symtab, and returns the index of the latter.
func (w *Writer) AddSymbols(s *Symbols) uint32 {
	names := w.Add(".strtab", stringTable(), s.names)
	h := elf.Section64{Type: uint32(elf.SHT_SYMTAB), Link: names, Info: s.locals, Addralign: 8, Entsize: input.SymbolSize}
	return w.Add(".symtab", h, s.table)
}

// AddRelocs appends the relocations, if there are any, of the section with that name and index. AppendReloc makes them.
func (w *Writer) AddRelocs(name string, section, symbols uint32, relocs []byte) {
	if len(relocs) > 0 {
		h := elf.Section64{Type: uint32(elf.SHT_RELA), Flags: uint64(elf.SHF_INFO_LINK), Link: symbols, Info: section, Addralign: 8, Entsize: input.RelocSize}
		w.Add(".rela"+name, h, relocs)
	}
}

// AppendReloc appends the stored form of a relocation.
func AppendReloc(relocs []byte, r elf.Rela64) []byte {
	relocs = binary.LittleEndian.AppendUint64(relocs, r.Off)
	relocs = binary.LittleEndian.AppendUint64(relocs, r.Info)
	return binary.LittleEndian.AppendUint64(relocs, uint64(r.Addend))
}

// Finish writes the sections' names and headers, which end the file, and the ELF header.
func (w *Writer) Finish(h elf.Header64) []byte {
	const name = ".shstrtab"
	h.Shstrndx = uint16(w.Add(name, stringTable(), slices.Concat(w.names, []byte(name+"\x00"))))
	h.Shnum = uint16(len(w.Headers))
	h.Shoff = w.pad(8)
	// Neither call can fail: the types have fixed sizes, and the file starts with a header.
	w.Data, _ = binary.Append(w.Data, binary.LittleEndian, w.Headers)
	_, _ = binary.Encode(w.Data, binary.LittleEndian, h)
	return w.Data
}

func stringTable() elf.Section64 { return elf.Section64{Type: uint32(elf.SHT_STRTAB), Addralign: 1} }
