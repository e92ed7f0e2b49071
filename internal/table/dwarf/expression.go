package dwarf

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// deepestExpression bounds how far expressions within expressions are followed.
const deepestExpression = 8

// patchExpression updates the pointers to code that an expression holds as
// constants. It stops at an operation that it does not know, as a reader must.
func (p *patcher) patchExpression(expression []byte, depth int) {
	c := cursor.New("expression", expression, le)
	for c.More() {
		switch op := c.U8(); {
		case op == 0x03: // addr
			if f := fixedField(&c, formAddr, addressSize); c.Err() == nil && !usesThreadOffset(c) {
				le.PutUint64(f.bytes, uint64(p.mover.Pointer(addr.In(f.value))))
			}
		case op == 0xa1, op == 0xfb, op == 0xa2, op == 0xfc: // addrx, constx, and their GNU forms
			index := c.ULEB()
			if old, found := p.pool.at(index); found {
				p.pool.taken[index] = true
				if op == 0xa2 || op == 0xfc || usesThreadOffset(c) {
					p.pool.entries[index] = old.Unmoved()
				}
			}
		case op == 0xa3, op == 0xf3: // entry_value
			if inner := c.Bytes(c.ULEB()); depth < deepestExpression {
				p.patchExpression(inner, depth+1)
			}
		case !p.passOperands(&c, op):
			return
		}
	}
}

// usesThreadOffset reports whether the next operation takes an offset in thread-local storage.
func usesThreadOffset(c cursor.Cursor) bool {
	if !c.More() {
		return false
	}
	op := c.U8()
	return op == 0x9b || op == 0xe0
}

// passOperands reads the operands of an operation that holds no address, and reports whether it knows them.
func (p *patcher) passOperands(c *cursor.Cursor, op uint8) bool {
	switch op {
	case 0x08, 0x09, 0x15, 0x94, 0x95: // const1u, const1s, pick, deref_size, xderef_size
		c.Skip(1)
	case 0x0a, 0x0b, 0x28, 0x2f: // const2u, const2s, bra, skip
		c.Skip(2)
	case 0x0c, 0x0d: // const4u, const4s
		c.Skip(4)
	case 0x0e, 0x0f: // const8u, const8s
		c.Skip(8)
	case 0x10, 0x23, 0x90, 0x93: // constu, plus_uconst, regx, piece
		c.ULEB()
	case 0x11, 0x91: // consts, fbreg
		c.SLEB()
	case 0x92: // bregx
		c.ULEB()
		c.SLEB()
	case 0x9d: // bit_piece
		c.ULEB()
		c.ULEB()
	case 0x9e: // implicit_value
		c.Skip(c.ULEB())
	case 0x98: // call2
		p.reference(c, formRef2)
	case 0x99, 0xfa: // call4, GNU_parameter_ref
		p.reference(c, formRef4)
	case 0x9a, 0xfd: // call_ref, GNU_variable_value
		p.reference(c, formRefAddr)
	case 0xa0, 0xf2: // implicit_pointer
		p.reference(c, formRefAddr)
		c.SLEB()
	case 0xa4, 0xf4: // const_type
		p.reference(c, formRefUdata)
		c.Skip(uint64(c.U8()))
	case 0xa5, 0xf5: // regval_type
		c.ULEB()
		p.reference(c, formRefUdata)
	case 0xa6, 0xa7, 0xf6: // deref_type, xderef_type
		c.Skip(1)
		p.reference(c, formRefUdata)
	case 0xa8, 0xa9, 0xf7, 0xf9: // convert, reinterpret
		p.reference(c, formRefUdata)
	case 0x06, 0x96, 0x97, 0x9b, 0x9c, 0x9f, 0xe0, 0xf0: // no operands
	default:
		if 0x70 <= op && op <= 0x8f { // breg0 to breg31
			c.SLEB()
		}
		return 0x12 <= op && op <= 0x8f // the rest are arithmetic, literals and registers
	}
	return true
}

// reference reads an operand that names an entry.
func (p *patcher) reference(c *cursor.Cursor, f form) {
	if operand := p.readField(c, f); p.shifts {
		p.shiftReference(c, operand)
	}
}
