package runtime

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/arm64"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// An atomic addition takes three registers. Go never uses x18, and two more wait in the upper lanes of
// v30 and v31. No argument is passed in those, and floating-point numbers fill only the lower lanes.
// x27 is left alone, as a switch jumps through it.
const (
	arm64FirstParking = 30
	arm64Park         = 0x4e181c00 // mov v0.d[1], x0
	arm64Unpark       = 0x4e183c00 // mov x0, v0.d[1]
)

// Under qemu only the first barrier is slow, and only the second lets a signal in.
const (
	arm64MemoryBarrier = 0xd50337bf // dmb nsh
	arm64FetchBarrier  = 0xd5033fdf // isb
)

// arm64Stackless is the stackless Machine for AArch64.
type arm64Stackless struct {
	*arm64Machine
	countInLoop *isa.Snippet
	countCall   [31]*isa.Snippet // by the number of the call's register
}

func newARM64Stackless() (Machine, error) {
	base, err := newARM64()
	if err != nil {
		return nil, err
	}
	m := &arm64Stackless{arm64Machine: base}
	var errs [len(m.countCall) + 2]error
	for number := range int16(len(m.countCall)) {
		c := newARM64Code()
		c.countCallTarget(arm64.REG_R0 + number)
		m.countCall[number], errs[number] = c.snippet()
	}
	c := newARM64Code()
	c.countParking()
	m.count, errs[len(errs)-2] = c.snippet()
	c = newARM64Code()
	c.countParking()
	c.word(arm64MemoryBarrier)
	c.word(arm64FetchBarrier)
	m.countInLoop, errs[len(errs)-1] = c.snippet()
	return m, errors.Join(errs[:]...)
}

// CountInLoop implements Machine.
func (m *arm64Stackless) CountInLoop(bool) *isa.Snippet { return m.countInLoop }

// CountTarget implements Machine.
func (m *arm64Stackless) CountTarget(code []byte, _ addr.In) *isa.Snippet {
	if len(code) < arm64InstSize {
		return nil
	}
	w := binary.LittleEndian.Uint32(code)
	if number := int(w >> 5 & 31); w&0xfffffc1f == 0xd63f0000 && number < len(m.countCall) { // blr
		return m.countCall[number]
	}
	return nil
}

// Suits implements Machine. Only vector code that needs nearly all its registers does not suit.
func (m *arm64Stackless) Suits(code []byte) bool {
	for inst := range slices.Chunk(code, arm64InstSize) {
		if len(inst) == arm64InstSize && arm64FillsParking(binary.LittleEndian.Uint32(inst)) {
			return false
		}
	}
	return true
}

// arm64FillsParking reports whether an instruction may put a value in an upper lane that probes use.
func arm64FillsParking(w uint32) bool {
	first, second := w&31, w>>10&31
	switch {
	case w&0x4e000000 == 0x4e000000, w&0xfffffc00 == 0x9eaf0000, // operations on 128 bits, fmov to an upper lane
		w&0xfec00000 == 0x3cc00000, w&0xff000000 == 0x9c000000: // ldr q
		return first >= arm64FirstParking
	case w&0xfe400000 == 0xac400000: // ldp q
		return max(first, second) >= arm64FirstParking
	case w&0xbe400000 == 0x0c400000: // ld1 to ld4, which fill up to four registers
		return first+3 >= arm64FirstParking
	}
	return w&0x1e000000 == 0x04000000 // SVE
}

// Link implements Machine.
func (m *arm64Stackless) Link(plan *Plan) (*Routines, error) {
	if err := plan.check(); err != nil {
		return nil, err
	}
	c := newARM64Code()
	return c.routines(plan.At, hookRoutines(arm64CPU{c}, plan, nil, nil, m.hookCIE, c.hook)...)
}

func (c *arm64Code) countParking() {
	const counter = arm64.REG_R18
	borrowed := [...]int16{arm64.REG_R16, arm64.REG_R17}
	for i, r := range borrowed {
		c.word(arm64Park | uint32(arm64Number(r))<<5 | uint32(arm64FirstParking+i))
	}
	c.loadAddress(counter, c.withLink(isa.ToCounter))
	c.increment(counter, borrowed[0], borrowed[1])
	for i, r := range borrowed {
		c.word(arm64Unpark | uint32(arm64FirstParking+i)<<5 | uint32(arm64Number(r)))
	}
}

// increment adds one to a word atomically, and changes value and status.
func (c *arm64Code) increment(at, value, status int16) {
	retry := c.here()
	c.emit(arm64.ALDXR, memory(at, 0), register(value))
	c.emit(arm64.AADD, immediate(1), register(value))
	c.emit(arm64.ASTXR, register(value), memory(at, 0))
	c.last.RegTo2 = status
	c.branchOn(arm64.ACBNZW, status, retry)
}

// countCallTarget changes x16, x17, x19, x20, x27 and the flags, but not the register of the call.
func (c *arm64Code) countCallTarget(through int16) {
	const key, slot, a, b, target = arm64.REG_R16, arm64.REG_R17, arm64.REG_R19, arm64.REG_R20, arm64.REG_R27
	taken, own, add := c.newLabel(), c.newLabel(), c.newLabel()
	compute := func(op obj.As, dst, left int16, right obj.Addr) {
		c.emit(op, right, register(dst))
		c.last.Reg = left
	}
	compare := func(op obj.As, left int16, right obj.Addr) {
		c.emit(op, right, obj.Addr{})
		c.last.Reg = left
	}

	c.emit(arm64.AMOVD, register(through), register(target))
	c.loadAddress(slot, c.withLink(isa.ToTargetBase))
	compute(arm64.ASUB, key, target, register(slot))
	compute(arm64.ALSR, a, key, immediate(31))
	c.branchOn(arm64.ACBNZ, a, own)
	c.loadNumber(a, 32, c.withLink(isa.ToCounterNumber))
	compute(arm64.AADD, b, a, immediate(1))
	compute(arm64.ALSL, b, b, immediate(32))
	compute(arm64.AADD, a, a, register(key))
	compute(arm64.AORR, key, key, register(b))

	c.loadNumber(b, 32, c.with(hashFactor32))
	compute(arm64.AMULW, a, a, register(b))
	c.loadNumber(b, 32, c.withLink(isa.ToTargetTableSize))
	compute(arm64.AMUL, a, a, register(b))
	compute(arm64.ALSR, a, a, immediate(32))
	compute(arm64.AAND, a, a, immediate(-bucketSize))
	c.loadAddress(slot, c.withLink(isa.ToTargetTable))
	compute(arm64.AADD, slot, slot, register(a))

	look := c.here()
	c.emit(arm64.ALDXR, memory(slot, 0), register(a))
	c.branchOn(arm64.ACBNZ, a, taken)
	c.emit(arm64.ASTXR, register(key), memory(slot, 0))
	c.last.RegTo2 = b
	c.jump(look)
	c.mark(taken)
	compute(arm64.AADD, slot, slot, immediate(wordSize))
	compare(arm64.ACMP, a, register(key))
	c.emitBranch(arm64.ABEQ, add)
	compute(arm64.AADD, slot, slot, immediate(wordSize))
	compare(arm64.ATST, slot, immediate(bucketSize-1))
	c.emitBranch(arm64.ABNE, look)
	c.mark(own)
	c.loadAddress(slot, c.withLink(isa.ToCounter))
	c.mark(add)
	c.increment(slot, a, b)
	c.emit(arm64.AMOVD, register(target), register(through))
}
