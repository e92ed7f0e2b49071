package unwind

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// The DW_OP operations that may stand in a call frame expression. Those
// between two ends of a run are not named.
const (
	exprAddr       = 0x03
	exprDeref      = 0x06
	exprConst1u    = 0x08
	exprConst8s    = 0x0f
	exprConstu     = 0x10
	exprConsts     = 0x11
	exprDup        = 0x12
	exprPick       = 0x15
	exprPlusUconst = 0x23
	exprBra        = 0x28
	exprSkip       = 0x2f
	exprReg0       = 0x50
	exprBreg0      = 0x70
	exprRegx       = 0x90
	exprBregx      = 0x92
	exprDerefSize  = 0x94
	exprNop        = 0x96
)

// maxExpression is far above any real expression, and low enough that a
// branch still fits its 16 bits when every operation grows.
const maxExpression = 1024

// exprOp is what matters of one operation when code or the stack pointer moves.
type exprOp struct {
	readsRegister bool
	reg           uint64
	offset        int64 // added to the register

	branches bool
	target   int64 // offset in the expression
}

func readExprOp(c *cursor.Cursor) exprOp {
	switch code := c.U8(); {
	case code == exprAddr:
		c.Failf("DW_OP_addr names a fixed address")
	case code >= exprConst1u && code <= exprConst8s:
		c.Skip(1 << ((code - exprConst1u) / 2))
	case code == exprConstu, code == exprPlusUconst:
		c.ULEB()
	case code == exprConsts:
		c.SLEB()
	case code == exprPick, code == exprDerefSize:
		c.Skip(1)
	case code == exprBra, code == exprSkip:
		distance := int64(int16(c.U16()))
		return exprOp{branches: true, target: int64(c.Offset()) + distance}
	case code == exprDeref, code == exprNop, code >= exprDup && code < exprReg0:
	case code >= exprReg0 && code < exprBreg0: // unwinders push the register's value
		return exprOp{readsRegister: true, reg: uint64(code - exprReg0)}
	case code >= exprBreg0 && code < exprRegx:
		return exprOp{readsRegister: true, reg: uint64(code - exprBreg0), offset: c.SLEB()}
	case code == exprRegx:
		return exprOp{readsRegister: true, reg: c.ULEB()}
	case code == exprBregx:
		return exprOp{readsRegister: true, reg: c.ULEB(), offset: c.SLEB()}
	default:
		c.Failf("unknown operation %#x", code)
	}
	return exprOp{}
}

// checkExpression fails unless expr decodes and means the same at any address.
func (c *CIE) checkExpression(expr []byte) error {
	if len(expr) > maxExpression {
		return fmt.Errorf("expression of %d bytes is too long", len(expr))
	}
	var isStart [maxExpression + 1]bool
	isStart[len(expr)] = true
	r := cursor.New("expression", expr, c.order)
	again := r
	for r.More() {
		isStart[r.Offset()] = true
		// A PLT's rule, for one, tests the low bits of the program counter.
		if op := readExprOp(&r); op.readsRegister && op.reg == c.ReturnColumn {
			r.Failf("the rule depends on a code address")
		}
	}
	for again.More() {
		if op := readExprOp(&again); op.branches && (uint64(op.target) > uint64(len(expr)) || !isStart[op.target]) {
			return errors.New("expression branches to no operation")
		}
	}
	return r.Err()
}

// lowerExpression adds by to each read of register sp in expr, which has passed
// checkExpression. Operands may change size, so branches are aimed anew.
func lowerExpression(expr string, order binary.ByteOrder, sp uint64, by int64) string {
	type branch struct {
		end    int   // in the new expression
		target int64 // in the old one
	}
	var branches []branch
	var out []byte
	moved := map[int64]int{}
	c := cursor.New("expression", []byte(expr), order)
	for c.More() {
		start := c.Offset()
		moved[int64(start)] = len(out)
		op := readExprOp(&c)
		if op.readsRegister && op.reg == sp {
			out = appendBreg(out, sp, op.offset+by)
			continue
		}
		out = append(out, expr[start:c.Offset()]...)
		if op.branches {
			branches = append(branches, branch{len(out), op.target})
		}
	}
	if c.Err() != nil {
		return expr
	}
	moved[int64(len(expr))] = len(out)
	for _, b := range branches {
		order.PutUint16(out[b.end-2:], uint16(moved[b.target]-b.end))
	}
	return string(out)
}

func appendBreg(expr []byte, reg uint64, offset int64) []byte {
	if reg < exprRegx-exprBreg0 {
		expr = append(expr, exprBreg0+byte(reg))
	} else {
		expr = cursor.AppendULEB(append(expr, exprBregx), reg)
	}
	return cursor.AppendSLEB(expr, offset)
}
