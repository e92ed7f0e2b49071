package unwind

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// An Encoder turns a sequence of states into the program of one FDE.
type Encoder struct {
	cie   *CIE
	steps []step // steps[0] is the CIE's state; neighbours differ
	code  []byte
	err   error
}

type step struct {
	offset uint64
	state  *State
}

// NewEncoder starts a program for an FDE of cie, in cie's initial state.
func NewEncoder(cie *CIE) *Encoder {
	e := new(Encoder)
	e.Reset(cie)
	return e
}

// Reset is NewEncoder, but reuses the buffers.
func (e *Encoder) Reset(cie *CIE) {
	e.cie = cie
	e.steps = append(e.steps[:0], step{0, cie.initial})
	e.err = nil
}

// Set makes s hold from offset in the new FDE on. Offsets must not descend.
// The last state set at an offset wins.
func (e *Encoder) Set(offset uint64, s *State) {
	last := len(e.steps) - 1
	switch {
	case offset < e.steps[last].offset:
		e.err = fmt.Errorf("unwinding state at offset %#x is out of order", offset)
		return
	case offset == e.steps[last].offset && last > 0:
		e.steps = e.steps[:last]
		last--
	}
	if !s.Equal(e.steps[last].state) {
		e.steps = append(e.steps, step{offset, s})
	}
}

// Err reports, after Program, why the program is not usable: offsets were out
// of order, or the CIE cannot express an offset or a state of another CIE.
func (e *Encoder) Err() error { return e.err }

// maxRemembered bounds the nesting of remembered states. Valgrind drops all rules of a file that goes beyond 3.
const maxRemembered = 2

// Program encodes each state as its difference from the one before. If a
// state returns soon and is costly to rebuild, as after an epilogue in
// mid-function, it is remembered and restored instead.
func (e *Encoder) Program() []byte {
	type saved struct{ from, until int }
	stack := make([]saved, 0, 8)
	out := e.code[:0]
	for i := 1; i < len(e.steps); i++ {
		prev, next := e.steps[i-1], e.steps[i]
		out = e.appendAdvance(out, next.offset-prev.offset)
		argsChange := prev.state.argsSize != next.state.argsSize
		limit := len(e.steps)
		if len(stack) > 0 {
			limit = stack[len(stack)-1].until
		}
		if i == limit {
			// LLVM's unwinder restores the argument size and libgcc does not.
			argsChange = argsChange || e.steps[stack[len(stack)-1].from].state.argsSize != next.state.argsSize
			out = append(out, byte(opRestoreState))
			stack = stack[:len(stack)-1]
		} else {
			if until, ok := e.worthRemembering(i-1, limit); ok && len(stack) < maxRemembered {
				out = append(out, byte(opRememberState))
				stack = append(stack, saved{i - 1, until})
			}
			out = e.appendDifference(out, prev.state, next.state)
		}
		if argsChange {
			out = appendOp(out, opArgsSize, uint64(next.state.argsSize))
		}
	}
	e.code = out
	return bytes.Clone(out)
}

// worthRemembering finds the step before limit at which step i's state
// returns, if remembering it until then saves bytes.
func (e *Encoder) worthRemembering(i, limit int) (until int, ok bool) {
	const (
		lookahead = 24 // longer than an epilogue; keeps encoding linear
		pairSize  = 2  // DW_CFA_remember_state and DW_CFA_restore_state
	)
	// The first epilogue returns to the entry state. Remembering that would
	// rule out remembering the body's state, which costs more to rebuild.
	if i == 0 {
		return 0, false
	}
	state := e.steps[i].state
	for j := i + 1; j < min(limit, i+lookahead); j++ {
		if state.sameFrame(e.steps[j].state) {
			var scratch [64]byte
			return j, len(e.appendDifference(scratch[:0], e.steps[j-1].state, state)) > pairSize
		}
	}
	return 0, false
}

func (e *Encoder) appendAdvance(out []byte, distance uint64) []byte {
	switch units := distance / e.cie.CodeAlign; {
	case distance%e.cie.CodeAlign != 0 || units > math.MaxUint32:
		e.err = fmt.Errorf("cannot advance by %d bytes with a code alignment of %d", distance, e.cie.CodeAlign)
	case units > math.MaxUint16:
		return binary.LittleEndian.AppendUint32(append(out, byte(opAdvance4)), uint32(units))
	case units > math.MaxUint8:
		return binary.LittleEndian.AppendUint16(append(out, byte(opAdvance2)), uint16(units))
	case units > inlineOperand:
		return append(out, byte(opAdvance1), byte(units))
	case units > 0:
		return append(out, byte(opAdvance)|byte(units))
	}
	return out
}

// appendDifference changes all but the argument size.
func (e *Encoder) appendDifference(out []byte, from, to *State) []byte {
	if !from.cfa.equal(&to.cfa) {
		out = e.appendCFA(out, &from.cfa, &to.cfa)
	}
	old, now := from.rules, to.rules
	if sameRules(old, now) {
		old, now = nil, nil
	}
	for len(old)+len(now) > 0 {
		switch {
		case len(now) == 0 || len(old) > 0 && old[0].reg < now[0].reg:
			out = e.appendNoRule(out, old[0].reg)
			old = old[1:]
		case len(old) == 0 || now[0].reg < old[0].reg:
			out = e.appendRule(out, &now[0])
			now = now[1:]
		default:
			// Even a return to the CIE's rule is spelled out: libgcc takes
			// DW_CFA_restore to mean that the register has no rule.
			if old[0] != now[0] {
				out = e.appendRule(out, &now[0])
			}
			old, now = old[1:], now[1:]
		}
	}
	if from.signer != to.signer {
		e.err = errors.New("cannot encode rules that name a signing instruction")
	}
	if from.signed != to.signed {
		out = append(out, byte(opNegateRAState))
	}
	return out
}

func (e *Encoder) appendCFA(out []byte, from, to *cfaRule) []byte {
	sameReg := from.kind == cfaRegister && from.reg == to.reg
	// Unwinders also take a negative offset in the unsigned forms, modulo 2^64.
	factored := to.offset < 0 && to.offset%e.cie.DataAlign == 0
	switch {
	case to.kind == cfaUnset:
		e.err = errors.New("cannot return to a state that has no frame address")
		return out
	case to.kind == cfaExpression:
		return appendBlock(append(out, byte(opDefCFAExpression)), to.expr)
	case from.kind == cfaRegister && from.offset == to.offset:
		return appendOp(out, opDefCFARegister, uint64(to.reg))
	case sameReg && factored:
		return cursor.AppendSLEB(append(out, byte(opDefCFAOffsetSF)), to.offset/e.cie.DataAlign)
	case sameReg:
		return appendOp(out, opDefCFAOffset, uint64(to.offset))
	case factored:
		return cursor.AppendSLEB(appendOp(out, opDefCFASF, uint64(to.reg)), to.offset/e.cie.DataAlign)
	}
	return cursor.AppendULEB(appendOp(out, opDefCFA, uint64(to.reg)), uint64(to.offset))
}

func (e *Encoder) appendNoRule(out []byte, reg uint8) []byte {
	if _, inCIE := findRule(e.cie.initial.rules, reg); inCIE {
		// Only a state of another CIE gets here. To unwinders, a register
		// without a rule keeps its value.
		return appendOp(out, opSameValue, uint64(reg))
	}
	if reg <= inlineOperand {
		return append(out, byte(opRestore)|reg)
	}
	return appendOp(out, opRestoreExtended, uint64(reg))
}

func (e *Encoder) appendRule(out []byte, r *rule) []byte {
	reg := uint64(r.reg)
	switch r.op {
	case opUndefined, opSameValue:
		return appendOp(out, r.op, reg)
	case opRegister:
		return cursor.AppendULEB(appendOp(out, r.op, reg), uint64(r.value))
	case opExpression, opValExpression:
		return appendBlock(appendOp(out, r.op, reg), r.expr)
	}
	if r.value%e.cie.DataAlign != 0 {
		e.err = fmt.Errorf("cannot save a register at offset %d with a data alignment of %d", r.value, e.cie.DataAlign)
	}
	switch units := r.value / e.cie.DataAlign; {
	case r.op == opValOffset && units < 0:
		return cursor.AppendSLEB(appendOp(out, opValOffsetSF, reg), units)
	case r.op == opValOffset:
		return cursor.AppendULEB(appendOp(out, opValOffset, reg), uint64(units))
	case units < 0:
		return cursor.AppendSLEB(appendOp(out, opOffsetExtendedSF, reg), units)
	case reg > inlineOperand:
		return cursor.AppendULEB(appendOp(out, opOffsetExtended, reg), uint64(units))
	default:
		return appendOp(out, opOffset|opcode(reg), uint64(units))
	}
}

func appendOp(out []byte, op opcode, operand uint64) []byte {
	return cursor.AppendULEB(append(out, byte(op)), operand)
}

func appendBlock(out []byte, block string) []byte {
	return append(cursor.AppendULEB(out, uint64(len(block))), block...)
}
