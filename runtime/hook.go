package runtime

// The hook opens the profile file, makes it whole under a lock, and maps it over
// the counts. Every failure leads to one place, which cleans up and says why.

// The hook's frame, as offsets from the stack pointer.
const (
	localFile      = 0  // the descriptor, or a negative number
	localSignals   = 8  // the program's signal mask
	localPipe      = 16 // two descriptors of 32 bits
	localPIDOffset = 24 // grows by pidStep with each file that another binary has taken
	localArgs      = 32 // 32 bytes for what a system call takes by address
	localBuffer    = 64 // a struct stat, a name, a message or a piece of the counts
	pieceSize      = 2048
)

type hook struct {
	cpu
	plan     *Plan
	failures [len(causes)]label
	taken    label
}

// hookFrameSize is the stack that the hook needs, a multiple of 16.
func hookFrameSize(plan *Plan) int64 {
	return localBuffer + int64(max(pieceSize, len(plan.Path)+messageRoom)+15)&^15
}

// writeHook writes the hook's body, which may change every register, and ends by falling through.
func writeHook(c cpu, plan *Plan) {
	h := &hook{cpu: c, plan: plan, taken: c.newLabel()}
	for i := range h.failures {
		h.failures[i] = h.newLabel()
	}
	done, finish := h.newLabel(), h.newLabel()

	h.address(arg0, plan.Private)
	h.set(arg1, imm(1))
	h.claim(arg0, arg1)
	h.jumpIf(result, unequal, imm(0), done)
	h.call(sysSigprocmask, signalsBlock, imm(0), local(localSignals), signalSetSize)

	h.save(localPIDOffset, imm(0))
	open := h.here()
	h.openFile()
	h.lockFile() // may wait, so signals are still let through
	h.blockSignals()
	h.prepareFile()
	h.call(sysFlock, saved(localFile), lockRelease)
	h.mapCounts()
	h.call(sysClose, saved(localFile))
	h.jump(finish)

	h.leaveTakenFile(open)
	h.reportFailure()
	h.mark(finish)
	h.restoreSignals()
	h.mark(done)
}

func (h *hook) restoreSignals() {
	h.call(sysSigprocmask, signalsSet, local(localSignals), imm(0), signalSetSize)
}

// blockSignals keeps handlers from counting while the counts move.
func (h *hook) blockSignals() {
	// A sandbox may answer a system call with SIGSYS, and the trap flag raises
	// SIGTRAP. Either kills if it is blocked.
	const sigtrap, sigsys imm = 1 << 4, 1 << 30
	h.save(localArgs, ^(sigtrap | sigsys))
	h.call(sysSigprocmask, signalsBlock, local(localArgs), imm(0), signalSetSize)
}

// argument is a value that can be put in a register without changing another.
type argument interface{ into(c cpu, dst reg) }

type (
	local   int32  // the address of a place in the frame
	saved   int32  // the word at that place
	saved32 int32  // the 32 bits there
	planned uint64 // a number that depends on the plan
	literal string // the address of a text
)

func (r reg) into(c cpu, dst reg)     { c.set(dst, r) }
func (i imm) into(c cpu, dst reg)     { c.set(dst, i) }
func (s saved) into(c cpu, dst reg)   { c.load(dst, stack, int64(s), bits64) }
func (s saved32) into(c cpu, dst reg) { c.load(dst, stack, int64(s), bits32) }
func (p planned) into(c cpu, dst reg) { c.constant(dst, uint64(p)) }
func (l literal) into(c cpu, dst reg) { c.text(dst, string(l)) }
func (l local) into(c cpu, dst reg) {
	c.set(dst, stack)
	c.compute(dst, plus, imm(l))
}

// call makes a system call. An argument register may be passed only in its own position.
func (h *hook) call(number systemCall, args ...argument) {
	for i, a := range args {
		a.into(h, arg0+reg(i))
	}
	h.syscall(number)
}

// save stores a word in the frame, by way of result.
func (h *hook) save(offset int64, value argument) {
	value.into(h, result)
	h.store(stack, offset, result, bits64)
}

// atMost lowers r to limit.
func (h *hook) atMost(r reg, limit imm) {
	small := h.newLabel()
	h.jumpIf(r, below, limit, small)
	h.set(r, limit)
	h.mark(small)
}
