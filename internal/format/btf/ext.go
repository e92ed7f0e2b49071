package btf

import (
	"encoding/binary"
	"fmt"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// Section is what .BTF.ext says of one section of code. Its records are in file order.
type Section struct {
	Name        string
	Functions   []Function
	Lines       []Line
	Relocations []Relocation
}

// CodeOffset counts bytes from the start of a section of code.
type CodeOffset uint32

// Function says where a function starts.
type Function struct {
	Offset CodeOffset
	Type   TypeID
}

// Line ties an instruction to its source.
type Line struct {
	Offset       CodeOffset
	File, Source string
	Line, Column uint32
}

// extTable is one of the three parts of .BTF.ext. Each holds a record size, then
// groups of a section's name, a count, and that many records.
type extTable struct {
	name       string
	recordSize uint64 // the least; later versions of the format may add fields
	read       func(*cursor.Cursor, *Section)
}

func (info *Info) parseExt(data []byte, order binary.ByteOrder, inFile func(section string) bool) error {
	byName := map[string]*Section{}
	section := func(name string) *Section {
		if byName[name] == nil && inFile(name) {
			byName[name] = &Section{Name: name}
			info.Sections = append(info.Sections, byName[name])
		}
		return byName[name]
	}
	h := readHeader(".BTF.ext", data, order)
	for _, table := range []extTable{
		{"function records", 8, info.readFunction},
		{"line records", 16, info.readLine},
		{"CO-RE records", 16, info.readRelocation},
	} {
		if err := info.readTable(h.part(table.name), table, section); err != nil {
			return err
		}
	}
	return nil
}

func (info *Info) readTable(c cursor.Cursor, table extTable, section func(name string) *Section) error {
	if !c.More() {
		return c.Err()
	}
	at := c.Offset()
	size := uint64(c.U32())
	if size < table.recordSize || size%4 != 0 {
		failAt(&c, at, fmt.Errorf("wrong record size %d: %s take a multiple of 4 bytes, and at least %d", size, table.name, table.recordSize))
	}
	for c.More() {
		at := c.Offset()
		name, count := info.strings.read(&c), uint64(c.U32())
		s := section(name)
		if s == nil {
			failAt(&c, at, fmt.Errorf("unknown section name %.80q: there are %s for it, but the file has no such section", name, table.name))
		}
		if count*size > c.Remaining() {
			failAt(&c, at, fmt.Errorf("%d %s of %d bytes do not fit in the %d bytes left", count, table.name, size, c.Remaining()))
		}
		for records := c.Sub(count * size); records.More(); {
			record := records.Sub(size)
			table.read(&record, s)
			if record.Err() != nil {
				return record.Err()
			}
		}
	}
	return c.Err()
}

func (info *Info) readFunction(c *cursor.Cursor, s *Section) {
	at := c.Offset()
	f := Function{Offset: CodeOffset(c.U32()), Type: TypeID(c.U32())}
	if !info.has(f.Type) || info.Types[f.Type].Kind != Func {
		failAt(c, at, fmt.Errorf("a function record names type [%d], which is not a FUNC", f.Type))
	}
	s.Functions = append(s.Functions, f)
}

func (info *Info) readLine(c *cursor.Cursor, s *Section) {
	const columnBits = 10
	line := Line{Offset: CodeOffset(c.U32()), File: info.strings.read(c), Source: info.strings.read(c)}
	position := c.U32()
	line.Line, line.Column = position>>columnBits, position&(1<<columnBits-1)
	s.Lines = append(s.Lines, line)
}

func (info *Info) readRelocation(c *cursor.Cursor, s *Section) {
	at := c.Offset()
	r := Relocation{Offset: CodeOffset(c.U32()), Type: TypeID(c.U32()), Access: info.strings.read(c), Kind: RelocationKind(c.U32())}
	if _, err := info.describe(r); err != nil {
		failAt(c, at, err)
	}
	s.Relocations = append(s.Relocations, r)
}
