package dwarf

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// lineWriter makes a line program for a header.
type lineWriter struct {
	*lineHeader
	program []byte

	// The registers, if a sequence is open.
	open   bool
	at     addr.Out
	place  sourcePlace
	isStmt lineFlags
}

func (w *lineWriter) op(op byte) { w.program = append(w.program, op) }

func (w *lineWriter) opWith(op byte, operand uint64) {
	w.program = cursor.AppendULEB(append(w.program, op), operand)
}

func (w *lineWriter) extended(op byte, operand []byte) {
	w.program = append(append(w.program, lineExtended, byte(1+len(operand)), op), operand...)
}

// steps returns the number of instructions that remain to be passed to reach
// an address. It sets one that cannot be reached so.
func (w *lineWriter) steps(to addr.Out) uint64 {
	from := w.at
	w.at = to
	if w.open && to >= from && uint64(to-from)%w.instructionLength == 0 {
		return uint64(to-from) / w.instructionLength
	}
	w.open = true
	w.extended(lineSetAddress, binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(to)))
	return 0
}

func (w *lineWriter) endSequence(at addr.Out) {
	if steps := w.steps(at); steps > 0 {
		w.opWith(lineAdvancePC, steps)
	}
	w.extended(lineEndSequence, nil)
	w.open = false
}

func (w *lineWriter) row(at addr.Out, place sourcePlace, flags lineFlags) {
	if !w.open {
		w.place, w.isStmt = w.initialRow().sourcePlace, w.defaultFlags
	}
	steps := w.steps(at)
	if place.file != w.place.file {
		w.opWith(lineSetFile, uint64(place.file))
	}
	if place.column != w.place.column {
		w.opWith(lineSetColumn, uint64(place.column))
	}
	if place.isa != w.place.isa {
		w.opWith(lineSetISA, uint64(place.isa))
	}
	if place.discriminator != 0 {
		w.extended(lineSetDiscriminator, binary.AppendUvarint(make([]byte, 0, 8), uint64(place.discriminator)))
	}
	if flags&rowIsStmt != w.isStmt {
		w.op(lineNegateStmt)
	}
	if flags&rowBasicBlock != 0 {
		w.op(lineSetBasicBlock)
	}
	if flags&rowPrologueEnd != 0 {
		w.op(lineSetPrologueEnd)
	}
	if flags&rowEpilogueBegin != 0 {
		w.op(lineSetEpilogueBegin)
	}
	w.advance(steps, int64(place.line)-int64(w.place.line))
	w.place, w.isStmt = place, flags&rowIsStmt
}

// advance adds a row that many instructions and lines on, with a special opcode if it can.
func (w *lineWriter) advance(steps uint64, lines int64) {
	fits := func(steps uint64) bool {
		slot := uint64(lines - w.lineBase)
		return slot < w.lineRange && steps < 256 && w.opcodeBase+slot+steps*w.lineRange < 256
	}
	if !fits(0) && lines != 0 {
		w.program = cursor.AppendSLEB(append(w.program, lineAdvanceLine), lines)
		lines = 0
	}
	switch constant := w.constantAdvance(); {
	case steps == 0 || fits(steps):
	case steps >= constant && fits(steps-constant):
		w.op(lineConstAddPC)
		steps -= constant
	default:
		w.opWith(lineAdvancePC, steps)
		steps = 0
	}
	if fits(steps) {
		w.op(byte(w.opcodeBase + uint64(lines-w.lineBase) + steps*w.lineRange))
	} else {
		w.op(lineCopy)
	}
}
