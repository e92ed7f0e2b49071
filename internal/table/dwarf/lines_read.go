package dwarf

import (
	"bytes"
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// The standard opcodes of a line program.
const (
	lineExtended = iota
	lineCopy
	lineAdvancePC
	lineAdvanceLine
	lineSetFile
	lineSetColumn
	lineNegateStmt
	lineSetBasicBlock
	lineConstAddPC
	lineFixedAdvancePC
	lineSetPrologueEnd
	lineSetEpilogueBegin
	lineSetISA
)

// The extended opcodes.
const (
	lineEndSequence = iota + 1
	lineSetAddress
	lineDefineFile
	lineSetDiscriminator
)

// setAddressHead is what comes before the operand of DW_LNE_set_address.
const setAddressHead = "\x00\x09\x02"

type lineFlags uint8

const (
	rowIsStmt lineFlags = 1 << iota
	rowBasicBlock
	rowPrologueEnd
	rowEpilogueBegin
	rowEndsSequence
)

// sourcePlace is what a row says of all the instructions that it covers.
type sourcePlace struct{ file, line, column, discriminator, isa uint32 }

type lineRow struct {
	at addr.In
	sourcePlace
	flags lineFlags
}

// lineSequence is rows[first:end] of its table, without the row that ends it.
type lineSequence struct {
	addr.Range
	first, end int
	program    []byte
	// isRelative says that program starts by setting an address of 8 bytes, and sets no other.
	isRelative bool
}

// lineHeader is what running and writing a line program needs of its header.
type lineHeader struct {
	is64              bool
	raw               []byte // from behind the length to the program
	instructionLength uint64
	defaultFlags      lineFlags
	lineBase          int64
	lineRange         uint64
	opcodeBase        uint64
	operandCounts     []byte
}

// lineTable is one unit's table. Its buffers serve the next too.
type lineTable struct {
	lineHeader
	rows      []lineRow
	sequences []lineSequence
	// definitions are the instructions that add files.
	definitions []byte
	// addressesSet counts those of the sequence that is being read.
	addressesSet int
}

// lineTableStarts returns where each table of a section starts, and last the section's size.
func lineTableStarts(section []byte) ([]uint64, error) {
	var starts []uint64
	c := cursor.New(".debug_line", section, binary.LittleEndian)
	for c.More() {
		starts = append(starts, c.Offset())
		length, _ := c.Length()
		c.Skip(length)
	}
	return append(starts, c.Offset()), c.Err()
}

func (t *lineTable) read(section []byte, offset uint64) error {
	*t = lineTable{rows: t.rows[:0], sequences: t.sequences[:0]}
	whole := cursor.New(".debug_line", section, binary.LittleEndian)
	whole.Seek(offset)
	length, is64 := whole.Length()
	if length == 0 {
		return whole.Err() // padding
	}
	c := whole.Sub(length)
	t.is64 = is64
	start := c.Offset()
	if err := t.readHeader(&c); err != nil {
		return err
	}
	t.raw = section[start:c.Offset()]
	t.run(&c, section)
	return c.Err()
}

func (h *lineHeader) readHeader(table *cursor.Cursor) error {
	version := table.U16()
	if version < 2 || version > 5 {
		table.Failf("unsupported line table version %d", version)
	}
	if version == 5 {
		table.Skip(2) // the sizes of an address and a segment
	}
	offsetSize := 4
	if h.is64 {
		offsetSize = 8
	}
	c := table.Sub(table.Uint(offsetSize))
	h.instructionLength = uint64(c.U8())
	if version >= 4 && c.U8() > 1 {
		c.Failf("a line table has several operations in an instruction")
	}
	if c.U8() != 0 {
		h.defaultFlags = rowIsStmt
	}
	h.lineBase, h.lineRange, h.opcodeBase = int64(int8(c.U8())), uint64(c.U8()), uint64(c.U8())
	if h.instructionLength == 0 || h.lineRange == 0 || h.opcodeBase <= lineFixedAdvancePC {
		c.Failf("a line table has the unusable instruction length %d, line range %d or opcode base %d", h.instructionLength, h.lineRange, h.opcodeBase)
	}
	h.operandCounts = c.Bytes(h.opcodeBase - 1)
	return c.Err()
}

func (h *lineHeader) initialRow() lineRow {
	return lineRow{sourcePlace: sourcePlace{file: 1, line: 1}, flags: h.defaultFlags}
}

// constantAdvance is the number of instructions that DW_LNS_const_add_pc passes.
func (h *lineHeader) constantAdvance() uint64 { return (255 - h.opcodeBase) / h.lineRange }

// run executes the program. Rows of a last sequence that has no end describe nothing, and are left out.
func (t *lineTable) run(c *cursor.Cursor, section []byte) {
	row, first, programStart := t.initialRow(), 0, c.Offset()
	emit := func() {
		t.rows = append(t.rows, row)
		row.discriminator = 0
		row.flags &= rowIsStmt
	}
	for c.More() {
		switch op := uint64(c.U8()); {
		case op >= t.opcodeBase:
			step, lines := uint8(op-t.opcodeBase)/uint8(t.lineRange), uint8(op-t.opcodeBase)%uint8(t.lineRange)
			row.at += addr.In(uint64(step) * t.instructionLength)
			row.line += uint32(t.lineBase + int64(lines))
			emit()
		case op == lineCopy:
			emit()
		case op != lineExtended:
			t.runStandard(c, op, &row)
		case t.runExtended(c, &row, section):
			if first < len(t.rows) {
				r := addr.Range{Start: t.rows[first].at, End: row.at}
				program := section[programStart:c.Offset()]
				isRelative := t.addressesSet == 1 && bytes.HasPrefix(program, []byte(setAddressHead))
				t.sequences = append(t.sequences, lineSequence{r, first, len(t.rows), program, isRelative})
			}
			t.addressesSet = 0
			row = t.initialRow()
			first = len(t.rows)
			programStart = c.Offset()
		}
	}
}

func (t *lineTable) runStandard(c *cursor.Cursor, op uint64, row *lineRow) {
	switch op {
	case lineAdvancePC:
		row.at += addr.In(c.ULEB() * t.instructionLength)
	case lineAdvanceLine:
		row.line += uint32(c.SLEB())
	case lineSetFile:
		row.file = uint32(c.ULEB())
	case lineSetColumn:
		row.column = uint32(c.ULEB())
	case lineNegateStmt:
		row.flags ^= rowIsStmt
	case lineSetBasicBlock:
		row.flags |= rowBasicBlock
	case lineConstAddPC:
		row.at += addr.In(t.constantAdvance() * t.instructionLength)
	case lineFixedAdvancePC:
		row.at += addr.In(c.U16())
	case lineSetPrologueEnd:
		row.flags |= rowPrologueEnd
	case lineSetEpilogueBegin:
		row.flags |= rowEpilogueBegin
	case lineSetISA:
		row.isa = uint32(c.ULEB())
	default:
		for range t.operandCounts[op-1] {
			c.ULEB()
		}
	}
}

// runExtended reports whether the instruction ends a sequence.
func (t *lineTable) runExtended(c *cursor.Cursor, row *lineRow, section []byte) bool {
	start := c.Offset() - 1
	length := c.ULEB()
	if length == 0 {
		return false
	}
	operands := c.Sub(length)
	op := operands.U8()
	switch op {
	case lineSetAddress:
		t.addressesSet++
		if size := operands.Remaining(); size == 4 || size == 8 {
			row.at = addr.In(operands.Uint(int(size)))
		} else {
			c.Failf("a line table has an address of %d bytes", size)
		}
	case lineDefineFile:
		t.definitions = append(t.definitions, section[start:c.Offset()]...)
	case lineSetDiscriminator:
		row.discriminator = uint32(operands.ULEB())
	}
	if operands.Err() != nil {
		c.Failf("a line table's extended opcode %d has a bad operand", op)
	}
	return op == lineEndSequence
}
