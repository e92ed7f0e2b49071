package runtime

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"
)

// A locked addition costs twenty times what a plain one does. So each processor has a shard
// of the counts, which only the thread that runs on it adds to. The kernel sees to that: the
// steps from reading the processor's number to the addition are a restartable sequence (rseq),
// which it aborts if the thread is preempted, moved or sent a signal on the way.
//
// An aborted sequence is not tried again, or it would never end under a debugger's single
// steps. It makes the locked addition to the common counts, as do threads that have no shard.

// rseqSignature is what the kernel wants to find before an abort handler. glibc chose it.
const rseqSignature = 0x53053053

// sequence is where one restartable sequence lies.
type sequence struct{ start, end, abort label }

// sequences are those of the routine for edges, and of the one for targets.
type sequences [2]sequence

func (c *x86Code) newSequences() (all sequences) {
	for i := range all {
		all[i] = sequence{c.newLabel(), c.newLabel(), c.newLabel()}
	}
	return all
}

func (c *x86Code) bytes(all ...byte) {
	for _, b := range all {
		c.emit(x86.ABYTE, immediate(int64(b)), obj.Addr{})
	}
}

// callCountRoutine leaves the counter's number on the stack, as a return that pops it is slow.
func (c *x86Code) callCountRoutine() {
	c.pushCounterNumber()
	c.emit(obj.ACALL, obj.Addr{}, c.elsewhere(obj.TYPE_BRANCH))
	c.link(isa.Rel32, isa.ToCountRoutine)
}

func (c *x86Code) countSharded() {
	c.skipRedZone()
	c.callCountRoutine()
	c.lowerStack(-c.depth)
}

func (c *x86Code) countShardedKeepingFlags() {
	c.keepingFlags(func() {
		c.callCountRoutine()
		c.lowerStack(-wordSize)
	})
}

// countRoutine counts an edge. Above its return address lies the counter's number.
// It keeps the carry, as inc does: only the other flags are known to be dead at a probe.
func (c *x86Code) countRoutine(plan *Plan, all *sequences) {
	const carry = x86.REG_DX
	c.saveRegisters(x86.REG_AX, x86.REG_CX, carry)
	c.emit(x86.ASBBL, register(carry), register(carry))
	c.addToShard(plan, all, 0, memory(x86.REG_SP, c.depth+wordSize), func() {
		depth := c.depth
		c.rule(cfaRemember)
		c.emit(x86.AADDL, register(carry), register(carry))
		c.restoreRegisters(x86.REG_AX, x86.REG_CX, carry)
		c.plain(obj.ARET)
		c.rule(cfaRecall)
		c.depth = depth
	})
	c.depth = 0
}

// addToShard adds one to the word of the counts that has a number, in the sequence that
// has an index. It changes rax, rcx and the flags. leave writes what follows, which must not fall through.
func (c *x86Code) addToShard(plan *Plan, all *sequences, index int, number obj.Addr, leave func()) {
	const area, word = x86.REG_AX, x86.REG_CX
	s, common := all[index], c.newLabel()
	private := c.elsewhere(obj.TYPE_MEM)
	inArea := func(op obj.As, from, to obj.Addr) {
		c.bytes(x86FS)
		c.emit(op, from, to)
	}
	// The kernel must not be left with a descriptor that dlclose may take away.
	endSequence := func() { inArea(x86.AMOVQ, immediate(0), memory(area, rseqDescriptor)) }

	c.emit(x86.AMOVQ, private, register(area))
	c.aimAt(plan.Private + privateArea)
	c.emit(x86.ATESTQ, register(area), register(area))
	c.emitBranch(x86.AJEQ, common)
	c.loadAddress(word, plan.Private+addr.Out(privateSequences+index*descriptorSize))
	inArea(x86.AMOVQ, register(word), memory(area, rseqDescriptor))
	c.mark(s.start)
	inArea(x86.AMOVL, memory(area, rseqProcessor), register(word))
	c.emit(x86.ACMPL, register(word), private)
	c.aimAt(plan.Private + privateShardCount)
	c.emitBranch(x86.AJCC, s.abort) // also if the thread is not registered, as the number is then negative
	c.emit(x86.AIMULQ, private, register(word))
	c.aimAt(plan.Private + privateShardWords)
	c.emit(x86.AADDQ, number, register(word))
	c.emit(x86.AADDQ, private, register(word))
	c.aimAt(plan.Private + privateFirstWord)
	c.emit(x86.AINCQ, obj.Addr{}, obj.Addr{Type: obj.TYPE_MEM, Index: word, Scale: wordSize})
	c.mark(s.end)
	endSequence()
	leave()

	c.bytes(binary.LittleEndian.AppendUint32([]byte{0x0f, 0xb9, 0x3d}, rseqSignature)...) // as the operand of ud1
	c.mark(s.abort)
	endSequence()
	c.mark(common)
	c.addToCommon(plan, number)
	leave()
}

// addToCommon is addToShard for the counts that all processors share.
func (c *x86Code) addToCommon(plan *Plan, number obj.Addr) {
	c.emit(x86.AMOVQ, number, register(x86.REG_CX))
	c.loadAddress(x86.REG_AX, plan.Counts)
	c.locked(x86.AINCQ, obj.Addr{}, obj.Addr{Type: obj.TYPE_MEM, Reg: x86.REG_AX, Index: x86.REG_CX, Scale: wordSize})
}

// sharding returns what the hook needs to set up the sequences.
func (c *x86Code) sharding(all *sequences) *sharding {
	return &sharding{sequences: all, signature: rseqSignature, threadPointer: func(dst reg) {
		x86CPU{c}.set(dst, imm(0))
		c.bytes(x86FS)
		x86CPU{c}.load(dst, dst, 0, bits64)
	}}
}
