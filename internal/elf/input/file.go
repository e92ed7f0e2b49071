// Package input reads an ELF file through a mapping, without copying it.
// Whatever it returns, strings included, is valid until the file is closed.
package input

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"unsafe"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// File is an ELF file of either class and byte order, with headers that have
// been checked against its size.
type File struct {
	Data []byte
	Mode fs.FileMode

	Class   elf.Class
	Order   binary.ByteOrder
	Type    elf.Type
	Machine elf.Machine
	Entry   addr.In
	Header  elf.Header64

	Segments []Segment
	Sections []*Section
	// SectionNames is the string table of the section headers.
	SectionNames *Section
	Symbols      SymbolTable // .symtab
	Dynsyms      SymbolTable // .dynsym
	// Names is the fullest table of symbols at hand: .symtab, that of a debug file, or .dynsym.
	Names *SymbolTable
	// Guides are the symbols that lifting goes by: Names, unless those are of a debug file that the user did not name.
	Guides  *SymbolTable
	Dynamic []DynamicEntry
	// Narrow is the kernel of which this file is a copy with a longer text, or nil. Profiles and the address map know only that one.
	Narrow *File
	// Object is the kernel module of which this file is the linked form, or nil.
	Object *File

	loaded []*Section // those with bytes in memory, by address
	zeroed []*Section // those in memory without bytes in the file
	handle *os.File
	opened fs.FileInfo
	// mapping is the open file, and dataIsMapping says that Data is that.
	mapping       []byte
	dataIsMapping bool
}

// Parse reads a file that is already in memory.
func Parse(data []byte) (*File, error) {
	f := &File{Data: data}
	return f, f.parse()
}

// PointerSize is the size of an address in bytes.
func (f *File) PointerSize() int {
	if f.Class == elf.ELFCLASS32 {
		return 4
	}
	return 8
}

// Cursor reads a section from its start.
func (f *File) Cursor(s *Section) cursor.Cursor { return cursor.New(s.Name, s.Data, f.Order) }

func (f *File) parse() error {
	for _, step := range []func() error{f.parseHeader, f.parseSegments, f.parseSections, f.parseSymbolTables, f.parseDynamic} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) parseHeader() error {
	switch {
	case bytes.HasPrefix(f.Data, []byte("#!")):
		return errors.New("is a script, not an ELF file; name the program that it runs")
	case bytes.HasPrefix(f.Data, []byte("!<arch>\n")):
		return errors.New("is an archive, not an ELF file; link it first")
	case !bytes.HasPrefix(f.Data, []byte(elf.ELFMAG)):
		return notELF(f.Data)
	case len(f.Data) < elf.EI_NIDENT:
		return errors.New("the ELF header is truncated")
	}
	h := &f.Header
	copy(h.Ident[:], f.Data)
	f.Class = elf.Class(h.Ident[elf.EI_CLASS])
	if f.Class != elf.ELFCLASS32 && f.Class != elf.ELFCLASS64 {
		return fmt.Errorf("ELF header: unknown class %d; the file is damaged", h.Ident[elf.EI_CLASS])
	}
	switch elf.Data(h.Ident[elf.EI_DATA]) {
	case elf.ELFDATA2LSB:
		f.Order = binary.LittleEndian
	case elf.ELFDATA2MSB:
		f.Order = binary.BigEndian
	default:
		return fmt.Errorf("ELF header: unknown byte order %d; the file is damaged", h.Ident[elf.EI_DATA])
	}
	c, word := cursor.New("ELF header", f.Data, f.Order), f.PointerSize()
	c.Skip(elf.EI_NIDENT)
	h.Type, h.Machine, h.Version = c.U16(), c.U16(), c.U32()
	h.Entry, h.Phoff, h.Shoff = c.Uint(word), c.Uint(word), c.Uint(word)
	h.Flags, h.Ehsize, h.Phentsize, h.Phnum = c.U32(), c.U16(), c.U16(), c.U16()
	h.Shentsize, h.Shnum, h.Shstrndx = c.U16(), c.U16(), c.U16()
	if c.Err() != nil {
		return errors.New("the ELF header is truncated")
	}
	f.Type, f.Machine, f.Entry = elf.Type(h.Type), elf.Machine(h.Machine), addr.In(h.Entry)
	return nil
}

// slice returns a range of the file, or an error that calls it what.
func (f *File) slice(what string, offset, size uint64) ([]byte, error) {
	if total := uint64(len(f.Data)); offset > total || size > total-offset {
		return nil, fmt.Errorf("%s (%d bytes at offset %#x) reaches past the end of the file at %#x; the file is truncated or damaged",
			what, size, offset, total)
	}
	return f.Data[offset : offset+size : offset+size], nil
}

// view returns data as records without copying, if they have the host's own
// layout: that of a 64-bit file in the host's byte order.
func view[Record any](f *File, data []byte) ([]Record, bool) {
	var record Record
	first, probe := unsafe.Pointer(unsafe.SliceData(data)), []byte{1, 0}
	if f.Class != elf.ELFCLASS64 || f.Order.Uint16(probe) != binary.NativeEndian.Uint16(probe) || uintptr(first)%8 != 0 {
		return nil, false
	}
	count := len(data) / int(unsafe.Sizeof(record))
	if count == 0 {
		return nil, true
	}
	return unsafe.Slice((*Record)(first), count), true
}

// stringAt returns a string of a string table, or "" if there is none at offset.
func stringAt(table []byte, offset uint32) string {
	if uint64(offset) >= uint64(len(table)) {
		return ""
	}
	text, _, _ := bytes.Cut(table[offset:], []byte{0})
	return unsafe.String(unsafe.SliceData(text), len(text))
}
