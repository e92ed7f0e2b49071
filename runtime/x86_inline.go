package runtime

import (
	"math"
	"math/bits"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// InlineTargets makes the probes that count a kernel's indirect targets. They call no routine:
// its return would be in none of the lists by which the kernel patches returns at boot, and it
// would need unwind rules and a name. They take no lock, so an interrupt or NMI may come anywhere.
//
// The table starts as zeros, at a multiple of 256. A slot is a count and a key, and 16 slots are a
// bucket. With distance the low 32 bits of target - table, which KASLR does not change, the key is
// distance<<32 | uint32(distance + counter number). If its bucket is full, the probe's own counter counts.
type InlineTargets struct {
	before, after *isa.Snippet
	// thunks has the number of the register by which each retpoline thunk jumps.
	thunks map[addr.In]byte
}

const (
	bucketSlots = 16
	inlineDepth = 3 * wordSize
)

// NewInlineTargets is for a table with a power of two of slots, 16 or more. lookup finds a symbol.
func NewInlineTargets(slots uint32, lookup func(name string) (addr.In, bool)) (t *InlineTargets, err error) {
	t = &InlineTargets{thunks: map[addr.In]byte{}}
	for number, name := range [...]string{"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"} {
		if at, found := lookup("__x86_indirect_thunk_" + name); found && number != x86StackOrSIB {
			t.thunks[at] = byte(number)
		}
	}
	t.before, err = x86Snippet(func(c *x86Code) { c.saveRegisters(x86.REG_AX, x86.REG_CX, x86.REG_DX) })
	if err != nil {
		return nil, err
	}
	t.after, err = x86Snippet(func(c *x86Code) { c.countInBucket(slots) })
	return t, err
}

// IsThunk reports whether a call or jump to an address is an indirect one in disguise. t may be nil.
func (t *InlineTargets) IsThunk(target addr.In) bool {
	if t == nil {
		return false
	}
	_, is := t.thunks[target]
	return is
}

// Count is like Machine.CountTarget, but also takes a branch to a thunk. The probe changes the flags, and knows no red zone.
func (t *InlineTargets) Count(code []byte, at addr.In, branch *isa.Inst) *isa.Snippet {
	if branch.Flow == isa.Call || branch.Flow == isa.Jump {
		number := t.thunks[branch.Target]
		operand := x86BranchOperand{mod: x86Direct, rm: number & 7}
		if number > 7 {
			operand.rex = x86Rex | x86RexBase
		}
		return operand.pushedBetween(t.before, t.after, at)
	}
	operand, ok := x86ReadBranch(code)
	if !ok || operand.onStack() && !operand.displace(inlineDepth) {
		return nil
	}
	return operand.pushedBetween(t.before, t.after, at)
}

// countInBucket follows the push of the target.
func (c *x86Code) countInBucket(slots uint32) {
	ax, slot, key := register(x86.REG_AX), register(x86.REG_CX), register(x86.REG_DX)
	storedKey := memory(x86.REG_CX, wordSize)
	add := c.newLabel()

	c.lowered(inlineDepth + wordSize)
	c.emit(x86.APOPQ, obj.Addr{}, key)
	c.lowered(-wordSize)
	c.emit(x86.ALEAQ, c.elsewhere(obj.TYPE_MEM), slot)
	c.link(isa.Rel32, isa.ToTargetTable)
	c.emit(x86.ASUBL, slot, key)
	c.emit(x86.ALEAL, memory(x86.REG_DX, math.MaxInt32), ax)
	c.link(isa.Abs32, isa.ToCounterNumber)
	c.emit(x86.ASHLQ, immediate(32), key)
	c.emit(x86.AORQ, ax, key)

	c.emit(x86.AIMULL, immediate(hashFactor32-1<<32), ax)
	c.emit(x86.ASHRL, immediate(int64(32-bits.TrailingZeros32(max(slots, bucketSlots)*slotSize))), ax)
	c.emit(x86.AMOVB, immediate(0), register(x86.REG_AL))
	c.emit(x86.AADDQ, ax, slot)

	c.searchBucket(key, storedKey, register(x86.REG_CL), add)
	c.emit(x86.ALEAQ, c.elsewhere(obj.TYPE_MEM), slot)
	c.link(isa.Rel32, isa.ToCounter)
	c.mark(add)
	c.locked(x86.AINCQ, obj.Addr{}, memory(x86.REG_CX, 0))
	c.restoreRegisters(x86.REG_AX, x86.REG_CX, x86.REG_DX)
}

// searchBucket goes to found with the slot that has the key, which takes the first empty one. It falls through
// if the bucket is full. low is the lowest byte of the slot's address. It changes rax.
func (c *x86Code) searchBucket(key, storedKey, low obj.Addr, found label) {
	ax, next := register(x86.REG_AX), c.newLabel()
	look := c.here()
	c.emit(x86.AMOVQ, storedKey, ax)
	c.emit(x86.ACMPQ, ax, key)
	c.emitBranch(x86.AJEQ, found)
	c.emit(x86.ATESTQ, ax, ax)
	c.emitBranch(x86.AJNE, next)
	c.locked(x86.ACMPXCHGQ, key, storedKey)
	c.jump(look)
	c.mark(next)
	c.emit(x86.AADDB, immediate(slotSize), low)
	c.emitBranch(x86.AJCC, look)
}
