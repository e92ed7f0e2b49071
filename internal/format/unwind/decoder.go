package unwind

import "github.com/gobolt/gobolt/internal/format/cursor"

// opcode is a DW_CFA operation.
type opcode uint8

const (
	opNop                 opcode = 0x00
	opSetLoc              opcode = 0x01
	opAdvance1            opcode = 0x02
	opAdvance2            opcode = 0x03
	opAdvance4            opcode = 0x04
	opOffsetExtended      opcode = 0x05
	opRestoreExtended     opcode = 0x06
	opUndefined           opcode = 0x07
	opSameValue           opcode = 0x08
	opRegister            opcode = 0x09
	opRememberState       opcode = 0x0a
	opRestoreState        opcode = 0x0b
	opDefCFA              opcode = 0x0c
	opDefCFARegister      opcode = 0x0d
	opDefCFAOffset        opcode = 0x0e
	opDefCFAExpression    opcode = 0x0f
	opExpression          opcode = 0x10
	opOffsetExtendedSF    opcode = 0x11
	opDefCFASF            opcode = 0x12
	opDefCFAOffsetSF      opcode = 0x13
	opValOffset           opcode = 0x14
	opValOffsetSF         opcode = 0x15
	opValExpression       opcode = 0x16
	opSetRAState          opcode = 0x2b
	opNegateRAStateWithPC opcode = 0x2c
	opNegateRAState       opcode = 0x2d
	opArgsSize            opcode = 0x2e
	opNegOffsetExtended   opcode = 0x2f

	// These three keep an operand in their low bits.
	opAdvance opcode = 0x40
	opOffset  opcode = 0x80
	opRestore opcode = 0xc0
)

const (
	inlineOperand = 0x3f // mask of the operand inside an opcode
	// maxRegister is above every DWARF register of x86-64 and AArch64. It
	// bounds the size of a State.
	maxRegister = 255
)

// A decoder steps through call frame instructions. It reduces the forms of an
// operation (extended, signed, factored) to the basic one, with plain operands.
type decoder struct {
	cursor.Cursor
	cie *CIE

	op    opcode
	reg   uint8  // or the state of the return address
	value int64  // a distance or size in bytes, or the second register
	expr  []byte // for the operations that take one
}

func (c *CIE) decoder(program []byte) decoder {
	return decoder{Cursor: cursor.New("CFI", program, c.order), cie: c}
}

// next decodes one instruction, or yields a nop if it fails. It leaves the
// operand of opSetLoc unread.
func (d *decoder) next() {
	first := d.U8()
	d.op = opcode(first &^ inlineOperand)
	switch d.op {
	case opAdvance:
		d.advance(uint64(first & inlineOperand))
	case opOffset:
		d.reg, d.value = first&inlineOperand, d.factored()
	case opRestore:
		d.reg = first & inlineOperand
	default:
		d.op = opcode(first)
		d.operands()
	}
	if d.Err() != nil {
		d.op = opNop
	}
}

func (d *decoder) operands() {
	switch d.op {
	case opNop, opSetLoc, opRememberState, opRestoreState, opNegateRAState, opNegateRAStateWithPC:
	case opSetRAState:
		d.reg, d.value = d.register(), d.SLEB()*int64(d.cie.CodeAlign)
	case opAdvance1:
		d.advance(uint64(d.U8()))
	case opAdvance2:
		d.advance(uint64(d.U16()))
	case opAdvance4:
		d.advance(uint64(d.U32()))
	case opOffsetExtended:
		d.op, d.reg, d.value = opOffset, d.register(), d.factored()
	case opOffsetExtendedSF:
		d.op, d.reg, d.value = opOffset, d.register(), d.signedFactored()
	case opNegOffsetExtended:
		d.op, d.reg, d.value = opOffset, d.register(), -d.factored()
	case opValOffset:
		d.reg, d.value = d.register(), d.factored()
	case opValOffsetSF:
		d.op, d.reg, d.value = opValOffset, d.register(), d.signedFactored()
	case opRestoreExtended:
		d.op, d.reg = opRestore, d.register()
	case opUndefined, opSameValue, opDefCFARegister:
		d.reg = d.register()
	case opRegister:
		d.reg, d.value = d.register(), int64(d.register())
	case opDefCFA:
		d.reg, d.value = d.register(), int64(d.ULEB())
	case opDefCFASF:
		d.op, d.reg, d.value = opDefCFA, d.register(), d.signedFactored()
	case opDefCFAOffset, opArgsSize:
		d.value = int64(d.ULEB())
	case opDefCFAOffsetSF:
		d.op, d.value = opDefCFAOffset, d.signedFactored()
	case opDefCFAExpression:
		d.expr = d.Bytes(d.ULEB())
	case opExpression, opValExpression:
		d.reg, d.expr = d.register(), d.Bytes(d.ULEB())
	default:
		d.Failf("unknown call frame instruction %#x", uint8(d.op))
	}
}

func (d *decoder) advance(units uint64) {
	d.op = opAdvance
	d.value = int64(units * d.cie.CodeAlign)
}
func (d *decoder) factored() int64 { return int64(d.ULEB()) * d.cie.DataAlign }
func (d *decoder) signedFactored() int64 {
	return d.SLEB() * d.cie.DataAlign
}

func (d *decoder) register() uint8 {
	reg := d.ULEB()
	if reg > maxRegister {
		d.Failf("unknown register %d", reg)
	}
	return uint8(reg)
}

func (op opcode) takesExpression() bool {
	return op == opDefCFAExpression || op == opExpression || op == opValExpression
}

// trimPadding cuts off the nops at the end of a program that decodes.
func (c *CIE) trimPadding(program []byte) []byte {
	var end uint64
	d := c.decoder(program)
	for d.More() {
		d.next()
		if d.op != opNop {
			end = d.Offset()
		}
	}
	if d.Err() != nil {
		return program
	}
	return program[:end]
}
