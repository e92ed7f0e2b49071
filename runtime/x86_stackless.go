package runtime

import (
	"errors"
	"math"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// x86Stackless is the stackless Machine for x86-64.
type x86Stackless struct {
	*x86Machine
	countInLoop *isa.Snippet
	countTarget [16]*isa.Snippet // by the number of the call's register
}

func newX86Stackless() (Machine, error) {
	base, err := newX86()
	if err != nil {
		return nil, err
	}
	m := &x86Stackless{x86Machine: base}
	m.sharded, m.shardedKeepingFlags = nil, nil
	var errs [len(m.countTarget) + 2]error
	for number := range int16(len(m.countTarget)) {
		if number != x86StackOrSIB {
			m.countTarget[number], errs[number] = x86Snippet(func(c *x86Code) { c.countCallTarget(x86.REG_AX + number) })
		}
	}
	m.countKeepingFlags, errs[len(errs)-2] = x86Snippet((*x86Code).countParking)
	m.countInLoop, errs[len(errs)-1] = x86Snippet(func(c *x86Code) {
		c.countParking()
		c.plain(x86.AMFENCE)
	})
	return m, errors.Join(errs[:]...)
}

// CountInLoop implements Machine.
func (m *x86Stackless) CountInLoop(keepFlags bool) *isa.Snippet {
	if keepFlags {
		return m.countInLoop
	}
	return nil
}

// CountTarget implements Machine. Go's compiler calls only through registers, so no probe can fault in a call's place.
func (m *x86Stackless) CountTarget(code []byte, _ addr.In) *isa.Snippet {
	operand, ok := x86ReadBranch(code)
	if !ok || !operand.calls || operand.mod != x86Direct {
		return nil
	}
	return m.countTarget[operand.rex&x86RexBase<<3|operand.rm]
}

// Link implements Machine.
func (m *x86Stackless) Link(plan *Plan) (*Routines, error) {
	if err := plan.check(); err != nil {
		return nil, err
	}
	c := newX86Code()
	return c.routines(plan.At, hookRoutines(x86CPU{c}, plan, nil, nil, m.cie, c.hook)...)
}

func (c *x86Code) countParking() {
	c.parkAX()
	c.flagsToAX()
	c.count()
	c.flagsFromAX()
	c.unparkAX()
}

// parkAX uses xmm15, which in compiled code is either zero or dead.
func (c *x86Code) parkAX() { c.emit(x86.AMOVQ, register(x86.REG_AX), register(x86.REG_X15)) }

func (c *x86Code) unparkAX() {
	c.emit(x86.AMOVQ, register(x86.REG_X15), register(x86.REG_AX))
	c.emit(x86.AXORPS, register(x86.REG_X15), register(x86.REG_X15))
}

// countCallTarget changes r12, r13, r15 and the flags, but not the register of the call.
func (c *x86Code) countCallTarget(through int16) {
	// slot points to a slot's count, so that the probe's own counter can take its place.
	ax, key, slot, target := register(x86.REG_AX), register(x86.REG_R12), register(x86.REG_R13), register(x86.REG_R15)
	storedKey := memory(x86.REG_R13, -wordSize)
	own, add := c.newLabel(), c.newLabel()
	slotAt := func(to isa.Anchor) {
		c.emit(x86.ALEAQ, c.elsewhere(obj.TYPE_MEM), slot)
		c.link(isa.Rel32, to)
	}

	c.emit(x86.AMOVQ, register(through), target)
	c.parkAX()
	c.emit(x86.AMOVQ, target, key)
	slotAt(isa.ToTargetBase)
	c.emit(x86.ASUBQ, slot, key)
	c.emit(x86.ACMPQ, key, immediate(math.MaxInt32))
	c.emitBranch(x86.AJHI, own)
	c.emit(x86.AMOVL, immediate(math.MaxInt32), ax)
	c.link(isa.Abs32, isa.ToCounterNumber)
	c.emit(x86.ALEAL, memory(x86.REG_AX, 1), slot)
	c.emit(x86.ASHLQ, immediate(32), slot)
	c.emit(x86.AADDL, key, ax)
	c.emit(x86.AORQ, slot, key)

	c.emit(x86.AIMULL, immediate(hashFactor32-1<<32), ax)
	c.emit(x86.AIMULQ, immediate(math.MaxInt32), ax)
	c.link(isa.Abs32, isa.ToTargetTableSize)
	c.emit(x86.ASHRQ, immediate(32), ax)
	c.emit(x86.AMOVB, immediate(wordSize), register(x86.REG_AL))
	slotAt(isa.ToTargetTable)
	c.emit(x86.AADDQ, ax, slot)

	c.searchBucket(key, storedKey, register(x86.REG_R13B), add)
	c.mark(own)
	slotAt(isa.ToCounter)
	c.mark(add)
	c.locked(x86.AINCQ, obj.Addr{}, memory(x86.REG_R13, 0))
	c.unparkAX()
	c.emit(x86.AMOVQ, target, register(through))
}
