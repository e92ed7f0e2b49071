package runtime

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/unwind"
	"github.com/gobolt/gobolt/internal/isa"
)

// x86Machine is the Machine for x86-64.
type x86Machine struct {
	count, countKeepingFlags     *isa.Snippet
	sharded, shardedKeepingFlags *isa.Snippet
	// The probe for a target is the push of the branch's operand between these two.
	beforeOperand, afterOperand *isa.Snippet
	cie                         *unwind.CIE
	guard                       *guard
}

// x86Tables fills golang-asm's tables, which all its contexts share.
var x86Tables = sync.OnceFunc(func() { x86.Linkamd64.Init(obj.Linknew(&x86.Linkamd64)) })

// DWARF's register numbers.
const (
	x86StackColumn  = 7
	x86ReturnColumn = 16
)

func newX86() (*x86Machine, error) {
	var m x86Machine
	var errs [8]error
	m.count, errs[0] = x86Snippet((*x86Code).count)
	m.countKeepingFlags, errs[1] = x86Snippet(func(c *x86Code) { c.keepingFlags(c.count) })
	m.sharded, errs[6] = x86Snippet((*x86Code).countSharded)
	m.shardedKeepingFlags, errs[7] = x86Snippet((*x86Code).countShardedKeepingFlags)
	m.beforeOperand, errs[2] = x86Snippet((*x86Code).skipRedZone)
	m.afterOperand, errs[3] = x86Snippet((*x86Code).callTargetRoutine)
	m.cie, errs[4] = newCIE(x86ReturnColumn, cfaDefine, x86StackColumn, wordSize, cfaSavedAt|x86ReturnColumn, 1)
	c := newX86Code()
	m.guard, errs[5] = makeGuard(x86CPU{c}, c.draft)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return &m, nil
}

// Link implements Machine.
func (m *x86Machine) Link(plan *Plan) (*Routines, error) {
	if err := plan.check(); err != nil {
		return nil, err
	}
	c := newX86Code()
	all := c.newSequences()
	counting := []routine{{targetName, m.cie, func() { c.targetRoutine(plan, &all) }}}
	var shards *sharding
	if plan.Shape.Sharded {
		shards = c.sharding(&all)
		counting = slices.Insert(counting, 0, routine{countName, m.cie, func() { c.countRoutine(plan, &all) }})
	}
	return c.routines(plan.At, append(counting, hookRoutines(x86CPU{c}, plan, m.guard, shards, m.cie, c.hook)...)...)
}

// LinkHugify implements Machine.
func (m *x86Machine) LinkHugify(plan *HugePlan) (*Routines, error) {
	c := newX86Code()
	return c.routines(plan.At, routine{hugifyName, m.cie, func() { c.hook(plan.startUp()) }})
}

// LinkRelaunch implements Machine.
func (m *x86Machine) LinkRelaunch(r Relaunch) ([]byte, error) {
	c := newX86Code()
	return r.write(x86CPU{c}, c.draft)
}

// hook wraps the hook's body so that it changes nothing.
func (c *x86Code) hook(s startUp) {
	if s.atEntry {
		c.rule(cfaUndefined, x86ReturnColumn)
	}
	x86CPU{c}.landing()
	c.plain(x86.APUSHFQ)
	c.lowered(wordSize)
	var all []int16
	for r := int16(x86.REG_AX); r <= x86.REG_R15; r++ {
		if r != x86.REG_SP {
			all = append(all, r)
		}
	}
	c.saveRegisters(all...)
	c.lowerStack(s.frameSize)
	s.body(x86CPU{c})
	c.lowerStack(-s.frameSize)
	c.restoreRegisters(all...)
	c.plain(x86.APOPFQ)
	c.lowered(-wordSize)
	c.jumpFar(s.resume)
}

func (c *x86Code) jumpFar(target addr.Out) {
	c.emit(obj.AJMP, obj.Addr{}, c.elsewhere(obj.TYPE_BRANCH))
	c.aimAt(target)
}

// targetRoutine counts a target. Above its return address lie the counter's number and the target.
func (c *x86Code) targetRoutine(plan *Plan, all *sequences) {
	const offset, key, base = x86.REG_CX, x86.REG_DX, x86.REG_SI
	ax := register(x86.REG_AX)
	hit, miss, own, add := c.newLabel(), c.newLabel(), c.newLabel(), c.newLabel()
	slot := obj.Addr{Type: obj.TYPE_MEM, Reg: base, Index: offset, Scale: 1}
	wrap := func() { c.withPlanned(x86.AANDL, plan.slotMask(), offset) }

	c.saveRegisters(x86.REG_AX, offset, key, base)
	c.flagsToAX()
	c.emit(x86.APUSHQ, ax, obj.Addr{})
	c.lowered(wordSize)
	number, target := memory(x86.REG_SP, c.depth+wordSize), memory(x86.REG_SP, c.depth+2*wordSize)

	c.emit(x86.AMOVQ, target, register(key))
	c.loadAddress(base, plan.Code.Start)
	c.emit(x86.ASUBQ, register(base), register(key))
	c.emit(x86.ACMPQ, register(key), immediate(math.MaxInt32))
	c.fill(4, plan.slottedSize())
	c.emitBranch(x86.AJCC, own)
	c.emit(x86.AMOVL, number, ax)
	c.emit(x86.AINCL, obj.Addr{}, ax)
	c.emit(x86.ASHLQ, immediate(32), ax)
	c.emit(x86.AORQ, ax, register(key))
	c.loadConstant(offset, hashFactor)
	c.emit(x86.AIMULQ, register(key), register(offset))
	c.emit(x86.ASHRQ, immediate(63), register(offset))
	c.fill(1, plan.hashShift())
	wrap()
	c.loadAddress(base, plan.inCounts(plan.Shape.TableOffset()))
	c.emit(x86.ACMPQ, slot, register(key))
	c.emitBranch(x86.AJNE, miss)
	c.mark(hit)
	const word = key // the number of the word to add to
	c.emit(x86.ASHRL, immediate(3), register(offset))
	c.loadConstant(word, plan.Shape.TableOffset()/wordSize+1)
	c.emit(x86.AADDQ, register(offset), register(word))

	c.mark(add)
	leave := func() {
		depth := c.depth
		c.rule(cfaRemember)
		c.emit(x86.APOPQ, obj.Addr{}, ax)
		c.lowered(-wordSize)
		c.flagsFromAX()
		c.restoreRegisters(x86.REG_AX, offset, key, base)
		c.plain(obj.ARET)
		c.rule(cfaRecall)
		c.depth = depth
	}
	if plan.Shape.Sharded {
		c.addToShard(plan, all, 1, register(word), leave)
	} else {
		c.addToCommon(plan, register(word))
		leave()
	}

	c.mark(miss)
	probesLeft, taken := target, c.newLabel() // the key has the target now
	c.emit(x86.AMOVL, immediate(maxProbes), probesLeft)
	probe := c.here()
	c.emit(x86.AMOVQ, slot, ax)
	c.emit(x86.ATESTQ, ax, ax)
	c.emitBranch(x86.AJNE, taken)
	c.locked(x86.ACMPXCHGQ, register(key), slot)
	c.emitBranch(x86.AJEQ, hit)
	c.mark(taken)
	c.emit(x86.ACMPQ, ax, register(key))
	c.emitBranch(x86.AJEQ, hit)
	c.emit(x86.AADDL, immediate(slotSize), register(offset))
	wrap()
	c.emit(x86.ADECL, obj.Addr{}, probesLeft)
	c.emitBranch(x86.AJNE, probe)
	c.locked(x86.AINCQ, obj.Addr{}, c.elsewhere(obj.TYPE_MEM))
	c.aimAt(plan.inCounts(plan.Shape.OverflowOffset()))

	c.mark(own)
	c.emit(x86.AMOVL, number, register(word))
	c.jump(add)
	c.depth = 0
}
