package unwind

import (
	"encoding/binary"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// A State is the full set of unwinding rules at one instruction. It is
// immutable. Its offsets are in bytes, so it does not depend on a CIE.
type State struct {
	cfa      cfaRule
	rules    []rule  // by ascending register; often shared between states
	argsSize int64   // DW_CFA_GNU_args_size
	signed   bool    // AArch64: the return address is signed
	signer   addr.In // AArch64: the instruction whose address is part of that signature, or 0
}

type cfaKind uint8

const (
	cfaUnset cfaKind = iota
	cfaRegister
	cfaExpression
)

// cfaRule says how to compute the canonical frame address. Under an
// expression, reg and offset keep their last values but mean nothing:
// hand-written code returns to them with DW_CFA_def_cfa_register.
type cfaRule struct {
	kind   cfaKind
	reg    uint8
	offset int64
	expr   string
}

func (r *cfaRule) equal(o *cfaRule) bool {
	if r.kind == cfaRegister {
		return o.kind == cfaRegister && r.offset == o.offset && r.reg == o.reg
	}
	return r.kind == o.kind && r.expr == o.expr
}

// rule says where the caller's value of a register is.
type rule struct {
	reg   uint8
	op    opcode // the basic form of the instruction that sets the rule
	value int64  // an offset from the CFA, or another register
	expr  string
}

// findRule gives the index of reg's rule, or the place to insert it.
func findRule(rules []rule, reg uint8) (int, bool) {
	for i := range rules {
		if rules[i].reg >= reg {
			return i, rules[i].reg == reg
		}
	}
	return len(rules), false
}

// Equal reports whether s and o hold the same rules.
func (s *State) Equal(o *State) bool {
	return s == o || s != nil && o != nil && s.argsSize == o.argsSize && s.sameFrame(o)
}

// sameFrame compares what DW_CFA_restore_state brings back in every unwinder.
func (s *State) sameFrame(o *State) bool {
	return s.cfa.equal(&o.cfa) && s.signed == o.signed && s.signer == o.signer && sameRules(s.rules, o.rules)
}

func sameRules(a, b []rule) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}

// CFA gives the canonical frame address as a register plus an offset. It
// reports false if an expression gives it, or nothing does.
func (s *State) CFA() (reg uint64, offset int64, ok bool) {
	if s.cfa.kind != cfaRegister {
		return 0, 0, false
	}
	return uint64(s.cfa.reg), s.cfa.offset, true
}

// Lowered describes the same frame after register sp was lowered by that many
// bytes. The state must come from a little-endian FDE that passes Check.
func (s *State) Lowered(sp uint64, by int64) *State {
	if by == 0 {
		return s
	}
	lowered := *s
	lowered.lower(sp, by)
	return &lowered
}

// lower changes a copy of a state, which still shares its rules.
func (s *State) lower(sp uint64, by int64) {
	switch {
	case s.cfa.kind == cfaExpression:
		s.cfa.expr = lowerExpression(s.cfa.expr, binary.LittleEndian, sp, by)
	case s.cfa.kind == cfaRegister && uint64(s.cfa.reg) == sp:
		s.cfa.offset += by
	}
	shared := s.rules
	for i, r := range shared {
		switch {
		case r.op.takesExpression():
			r.expr = lowerExpression(r.expr, binary.LittleEndian, sp, by)
		case r.op == opRegister && uint64(r.value) == sp:
			r = rule{reg: r.reg, op: opValExpression, expr: string(appendBreg(nil, sp, by))}
		default:
			continue
		}
		if &s.rules[0] == &shared[0] {
			s.rules = slices.Clone(shared)
		}
		s.rules[i] = r
	}
}
