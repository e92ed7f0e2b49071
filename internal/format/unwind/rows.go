package unwind

import (
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// A Row gives the state from Start up to the next row or the end of the FDE.
type Row struct {
	Start addr.In
	State *State
}

// Rows runs f's program. The rows ascend from f.Start, none is empty, and
// neighbours differ. An empty FDE has none. Where unwinders disagree on what a
// program means, the rows follow libgcc, except that DW_CFA_restore returns to
// the CIE's rule as DWARF says.
func (f *FDE) Rows() ([]Row, error) { return new(Store).Rows(f) }

// A Store holds rows and states, in memory that serves again after Reset. The zero value is ready.
type Store struct {
	rows    []Row
	states  []State
	machine machine
}

// Reset ends the life of all that the store has returned.
func (s *Store) Reset() {
	s.rows, s.states = s.rows[:0], s.states[:0]
	s.machine.spare = s.machine.block
}

func (s *Store) keep(state State) *State {
	s.states = append(s.states, state)
	return &s.states[len(s.states)-1]
}

// Rows is FDE.Rows in the store's memory.
func (s *Store) Rows(f *FDE) ([]Row, error) {
	if f.CIE.unreadable != nil {
		return nil, f.wrap(f.CIE.unreadable)
	}
	first, m := len(s.rows), &s.machine
	m.State = *f.CIE.initial
	m.initial = f.CIE.initial.rules
	m.remembered = m.remembered[:0]
	m.private = false
	d := f.CIE.decoder(f.Program)
	for loc := f.Start; ; {
		m.loc = loc
		distance := m.runToAdvance(&d)
		if loc < f.End && (len(s.rows) == first || !m.Equal(s.rows[len(s.rows)-1].State)) {
			s.rows = append(s.rows, Row{loc, s.keep(m.snapshot())})
		}
		if distance == 0 {
			break
		}
		loc += addr.In(min(distance, uint64(f.End-loc)))
	}
	if err := d.Err(); err != nil {
		return nil, f.wrap(err)
	}
	return slices.Clip(s.rows[first:]), nil
}

// Lowered is State.Lowered in the store's memory.
func (s *Store) Lowered(state *State, sp uint64, by int64) *State {
	if by == 0 {
		return state
	}
	lowered := s.keep(*state)
	lowered.lower(sp, by)
	return lowered
}

// runInitialProgram fills in all that follows from the CIE's instructions.
func (c *CIE) runInitialProgram() {
	program := []byte(c.program)
	var m machine
	d := c.decoder(program)
	if m.runToAdvance(&d) != 0 || len(m.remembered) != 0 {
		d.Failf("initial instructions advance or remember a state")
	}
	c.initial = new(m.snapshot())
	if err := d.Err(); err != nil {
		c.unreadable = fmt.Errorf("its CIE: %w", err)
	} else if err := c.check(program); err != nil {
		c.immovable = fmt.Errorf("its CIE: %w", err)
	}
}

// A machine interprets call frame instructions. Register rules are copied on
// write, into a block that many states share, so a row needs no allocation.
type machine struct {
	State
	loc        addr.In
	initial    []rule
	remembered []State
	private    bool   // rules is the start of spare, and no snapshot refers to it
	block      []rule // empty; its capacity is the newest block
	spare      []rule // empty; its capacity is what is left of the block
}

// runToAdvance executes instructions until the location changes, and returns
// the distance. At the end of the program or on an error it returns 0.
func (m *machine) runToAdvance(d *decoder) uint64 {
	for d.More() {
		d.next()
		switch d.op {
		case opAdvance:
			if d.value != 0 {
				return uint64(d.value)
			}
		case opSetLoc:
			d.Failf(setLocProblem)
		case opDefCFA:
			m.cfa = cfaRule{kind: cfaRegister, reg: d.reg, offset: d.value}
		case opDefCFARegister:
			m.cfa = cfaRule{kind: cfaRegister, reg: d.reg, offset: m.cfa.offset}
		case opDefCFAOffset:
			m.cfa.offset = d.value
		case opDefCFAExpression:
			m.cfa.kind, m.cfa.expr = cfaExpression, string(d.expr)
		case opOffset, opValOffset, opRegister:
			m.setRule(rule{reg: d.reg, op: d.op, value: d.value})
		case opUndefined, opSameValue:
			m.setRule(rule{reg: d.reg, op: d.op})
		case opExpression, opValExpression:
			m.setRule(rule{reg: d.reg, op: d.op, expr: string(d.expr)})
		case opRestore:
			m.restoreRule(d.reg)
		case opArgsSize:
			m.argsSize = d.value
		case opNegateRAState:
			m.signed = !m.signed
		case opNegateRAStateWithPC, opSetRAState:
			m.sign(d)
		case opRememberState:
			m.remembered = append(m.remembered, m.snapshot())
		case opRestoreState:
			last := len(m.remembered) - 1
			if last < 0 {
				d.Failf(restoreStateProblem)
				break
			}
			// libgcc keeps the argument size outside the remembered state.
			m.remembered[last].argsSize = m.argsSize
			m.State = m.remembered[last]
			m.remembered = m.remembered[:last]
			m.private = false
		}
	}
	return 0
}

func (m *machine) setRule(r rule) {
	m.makePrivate()
	i, found := findRule(m.rules, r.reg)
	if !found {
		m.rules = m.rules[:len(m.rules)+1]
		copy(m.rules[i+1:], m.rules[i:])
	}
	m.rules[i] = r
}

func (m *machine) restoreRule(reg uint8) {
	if i, found := findRule(m.initial, reg); found {
		m.setRule(m.initial[i])
	} else if i, found := findRule(m.rules, reg); found {
		m.makePrivate()
		m.rules = slices.Delete(m.rules, i, i+1)
	}
}

// makePrivate makes rules safe to change, with room for one more.
func (m *machine) makePrivate() {
	// Enough for the states of a prologue that pushes six registers one by one.
	const blockSize = 32
	if cap(m.spare) <= len(m.rules) {
		m.block = make([]rule, 0, max(blockSize, 4*len(m.rules), 2*cap(m.block)))
		m.spare = m.block
		m.private = false
	}
	if !m.private {
		m.rules = append(m.spare, m.rules...)
		m.private = true
	}
}

// snapshot returns the current state, which later instructions will not change.
func (m *machine) snapshot() State {
	if m.private {
		m.spare = m.rules[len(m.rules):]
		m.private = false
	}
	return m.State
}
