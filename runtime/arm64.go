package runtime

import (
	"errors"
	"sync"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/arm64"

	"github.com/gobolt/gobolt/internal/format/unwind"
	"github.com/gobolt/gobolt/internal/isa"
)

// arm64Machine is the Machine for AArch64.
type arm64Machine struct {
	count              *isa.Snippet
	countTarget        map[arm64Branch]*isa.Snippet
	targetCIE, hookCIE *unwind.CIE
	guard              *guard
}

// arm64Tables fills golang-asm's tables, which all its contexts share.
var arm64Tables = sync.OnceFunc(func() { arm64.Linkarm64.Init(obj.Linknew(&arm64.Linkarm64)) })

// DWARF's register numbers.
const (
	arm64ReturnColumn = 30
	arm64StackColumn  = 31
)

func newARM64() (*arm64Machine, error) {
	m := arm64Machine{countTarget: map[arm64Branch]*isa.Snippet{}}
	var errs [4]error
	c := newARM64Code()
	c.count()
	m.count, errs[0] = c.snippet()
	m.targetCIE, errs[1] = newCIE(arm64Number(arm64Link), cfaDefine, arm64StackColumn, 0)
	m.hookCIE, errs[2] = newCIE(arm64ReturnColumn, cfaDefine, arm64StackColumn, 0)
	c = newARM64Code()
	m.guard, errs[3] = makeGuard(arm64CPU{c}, c.draft)
	err := errors.Join(errs[:]...)
	for r := int16(arm64.REG_R0); r <= arm64.REG_R30; r++ {
		for _, branch := range [...]arm64Branch{{r, false}, {r, true}} {
			if err != nil {
				return nil, err
			}
			c = newARM64Code()
			c.countTarget(branch)
			m.countTarget[branch], err = c.snippet()
		}
	}
	return &m, err
}

// Link implements Machine.
func (m *arm64Machine) Link(plan *Plan) (*Routines, error) {
	if err := plan.check(); err != nil {
		return nil, err
	}
	c := newARM64Code()
	target := routine{targetName, m.targetCIE, func() { c.targetRoutine(plan) }}
	return c.routines(plan.At, append([]routine{target}, hookRoutines(arm64CPU{c}, plan, m.guard, nil, m.hookCIE, c.hook)...)...)
}

// LinkHugify implements Machine.
func (m *arm64Machine) LinkHugify(plan *HugePlan) (*Routines, error) {
	c := newARM64Code()
	return c.routines(plan.At, routine{hugifyName, m.hookCIE, func() { c.hook(plan.startUp()) }})
}

// LinkRelaunch implements Machine.
func (m *arm64Machine) LinkRelaunch(r Relaunch) ([]byte, error) {
	c := newARM64Code()
	return r.write(arm64CPU{c}, c.draft)
}

// hook wraps the hook's body so that it changes nothing.
func (c *arm64Code) hook(s startUp) {
	if s.atEntry {
		c.rule(cfaUndefined, arm64ReturnColumn)
	}
	c.word(arm64MarkJumpOrCall) // the loader jumps to an entry point
	var used []int16
	for r := int16(arm64.REG_R0); r <= arm64Registers[kept5]; r++ {
		used = append(used, r)
	}
	c.saveRegisters(used)
	c.lowerStack(arm64PairSize)
	c.saveFlags(0)
	c.lowerStack(s.frameSize)
	s.body(arm64CPU{c})
	c.lowerStack(-s.frameSize)
	c.restoreFlags(0)
	c.lowerStack(-arm64PairSize)
	c.restoreRegisters(used)
	c.jumpFar(s.resume)
}

// targetRoutine counts a target, in the way that the hook adds one to the file's table.
// It runs in the frame of the probe, which has saved arm64Spare and arm64Status.
func (c *arm64Code) targetRoutine(plan *Plan) {
	const key, amount, scratch, number = arg0, arg1, arg2, arg3
	h := &hook{signals: signals{caller{arm64CPU{c}}}, plan: plan}
	used := arm64Registers[:trial+1]
	own, leave := c.newLabel(), c.newLabel()

	c.word(arm64MarkJump)
	c.saveRegisters(used)
	target := c.depth + arm64SavedTarget
	c.emit(arm64.AMOVD, register(arm64Spare), register(arm64Registers[number]))
	h.load(key, stack, target, bits64)
	c.saveFlags(target)
	h.address(trial, plan.Counts)
	h.set(amount, imm(1))

	h.address(scratch, plan.Code.Start)
	h.compute(key, minus, scratch)
	h.constant(scratch, plan.slottedSize())
	h.jumpIf(key, atLeast, scratch, own)
	h.compute(number, plus, imm(1))
	c.emit(arm64.ALSL, immediate(32), register(arm64Registers[number]))
	h.compute(key, or, number)
	h.insert(key, amount, leave)

	c.mark(own)
	h.set(scratch, imm(wordSize))
	h.compute(scratch, times, number)
	h.compute(scratch, plus, trial)
	h.atomicAdd(scratch, amount)

	c.mark(leave)
	c.restoreFlags(target)
	c.restoreRegisters(used)
	c.jumpThrough(arm64Link) // a ret without its call would spoil the prediction of returns
}
