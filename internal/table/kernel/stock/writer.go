package stock

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/gobolt/gobolt/internal/elf/input"
)

// writer adds unloaded sections and the section headers to the loaded part of an ELF file.
type writer struct {
	data    []byte
	headers []elf.Section64
	names   []byte
}

func newWriter(data []byte) *writer {
	return &writer{data: data, headers: make([]elf.Section64, 1), names: []byte{0}}
}

func headerOf(s *input.Section) elf.Section64 {
	return elf.Section64{Type: uint32(s.Type), Flags: uint64(s.Flags), Addr: uint64(s.Start), Off: uint64(s.Offset), Size: s.Size(),
		Addralign: s.Align, Entsize: s.EntrySize}
}

// describe adds the header of a section that is in place, and returns its index.
func (w *writer) describe(name string, h elf.Section64) uint32 {
	h.Name = uint32(len(w.names))
	w.names = append(append(w.names, name...), 0)
	w.headers = append(w.headers, h)
	return uint32(len(w.headers) - 1)
}

// add appends a section with its content, and returns its index.
func (w *writer) add(name string, h elf.Section64, content []byte) uint32 {
	w.align()
	h.Off, h.Size = uint64(len(w.data)), uint64(len(content))
	w.data = append(w.data, content...)
	return w.describe(name, h)
}

func (w *writer) align() { w.data = append(w.data, make([]byte, -len(w.data)&7)...) }

// finish writes the section headers, which end the file, and the ELF header.
func (w *writer) finish(h elf.Header64) []byte {
	const name = ".shstrtab"
	names := w.add(name, elf.Section64{Type: uint32(elf.SHT_STRTAB), Addralign: 1}, slices.Concat(w.names, []byte(name), []byte{0}))
	w.align()
	h.Shoff, h.Shnum, h.Shstrndx = uint64(len(w.data)), uint16(len(w.headers)), uint16(names)
	// Neither call can fail: the types have fixed sizes, and the file starts with a header.
	w.data, _ = binary.Append(w.data, binary.LittleEndian, w.headers)
	_, _ = binary.Encode(w.data, binary.LittleEndian, h)
	return w.data
}
