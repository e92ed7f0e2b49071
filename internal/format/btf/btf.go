// Package btf reads the BPF Type Format: the types in .BTF, and the function
// records, line records and CO-RE relocations in .BTF.ext.
//
// It does without github.com/cilium/ebpf/btf, which hides a relocation's kind and
// access string and an integer's bit offset and width, and whose errors give no
// offset. The records would have to be read here anyway.
package btf

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

const (
	magic   = 0xeb9f
	version = 1
	// minHeader covers the preamble and two parts, in either section.
	minHeader = 24
)

// Info is the BTF of one file. Every type ID and relocation in it has been checked.
type Info struct {
	// Types is indexed by TypeID, so its first element is void.
	Types []Type
	// Sections is in the order in which .BTF.ext first names them.
	Sections []*Section

	strings stringTable
	// underlying is each type without its modifiers and typedefs.
	underlying []TypeID
}

// Read reads a file's .BTF, and its .BTF.ext if it has one.
func Read(f *input.File) (*Info, error) {
	types, ext := f.Section(".BTF"), f.Section(".BTF.ext")
	if types == nil || types.Type == elf.SHT_NOBITS {
		return nil, errors.New("has no .BTF section; compile BPF with -g, or a kernel with CONFIG_DEBUG_INFO_BTF")
	}
	info, err := parseTypes(types.Data, f.Order)
	if err != nil || ext == nil {
		return info, err
	}
	names := make(map[string]bool, len(f.Sections))
	for _, s := range f.Sections {
		names[s.Name] = s.Name != ""
	}
	if err := info.parseExt(ext.Data, f.Order, func(name string) bool { return names[name] }); err != nil {
		return nil, err
	}
	return info, nil
}

// header reads the start of either section: a preamble, then the offset and length of each part.
type header struct {
	cursor.Cursor
	length, sectionSize uint64
}

func readHeader(section string, data []byte, order binary.ByteOrder) header {
	h := header{Cursor: cursor.New(section, data, order), sectionSize: uint64(len(data))}
	switch got := h.U16(); got {
	case magic:
	case bits.ReverseBytes16(magic):
		failAt(&h.Cursor, 0, fmt.Errorf("wrong magic %#04x: the byte order is not the file's", got))
	default:
		failAt(&h.Cursor, 0, fmt.Errorf("wrong magic %#04x, expected %#04x", got, magic))
	}
	if got := h.U8(); got != version {
		failAt(&h.Cursor, 2, fmt.Errorf("unsupported version %d, expected %d", got, version))
	}
	h.Skip(1) // flags
	h.length = uint64(h.U32())
	if h.length < minHeader || h.length > h.sectionSize {
		failAt(&h.Cursor, 4, fmt.Errorf("wrong header length %d: the least is %d, and the section has %d bytes", h.length, minHeader, h.sectionSize))
	}
	return h
}

// part returns a cursor over the next part that the header lists, which is empty if the header ends first.
func (h *header) part(what string) cursor.Cursor {
	at := h.Offset()
	if at+8 > h.length {
		return h.Sub(0)
	}
	start, size := h.length+uint64(h.U32()), uint64(h.U32())
	if size == 0 {
		return h.Sub(0)
	}
	if start+size > h.sectionSize {
		failAt(&h.Cursor, at, fmt.Errorf("the %s end at %#x, past the section's end at %#x", what, start+size, h.sectionSize))
	}
	c := h.Cursor
	c.Seek(start)
	return c.Sub(size)
}

// failAt blames a place that c has passed, unless c has failed already.
func failAt(c *cursor.Cursor, offset uint64, err error) {
	c.Seek(offset)
	c.Failf("%w", err)
}

// stringTable knows where its strings end, so that many references to a long one stay cheap.
type stringTable struct {
	text string
	ends []uint32
}

func readStrings(c cursor.Cursor) (stringTable, error) {
	start := c.Offset()
	table := stringTable{text: string(c.Bytes(c.Remaining()))}
	switch {
	case table.text == "" || table.text[0] != 0:
		failAt(&c, start, errors.New("the strings do not start with the empty one; split BTF, as in a kernel module, is not supported"))
	case table.text[len(table.text)-1] != 0:
		c.Failf("the last string has no terminating NUL")
	}
	for i := range len(table.text) {
		if table.text[i] == 0 {
			table.ends = append(table.ends, uint32(i))
		}
	}
	return table, c.Err()
}

// read reads a string's offset and returns the string.
func (t *stringTable) read(c *cursor.Cursor) string {
	at := c.Offset()
	offset := c.U32()
	i, _ := slices.BinarySearch(t.ends, offset)
	if i == len(t.ends) {
		failAt(c, at, fmt.Errorf("string offset %#x is outside the %d bytes of strings", offset, len(t.text)))
		return ""
	}
	return t.text[offset:t.ends[i]]
}
