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
	caller
	plan     *Plan
	failures [len(causes)]label
	taken    label
}

// hookFrameSize is the stack that the hook needs, a multiple of 16.
func hookFrameSize(plan *Plan) int64 {
	return localBuffer + int64(max(pieceSize, len(plan.Path)+messageRoom)+15)&^15
}

func (p *Plan) startUp() startUp {
	return startUp{atEntry: p.AtEntry, resume: p.Resume, frameSize: hookFrameSize(p), body: func(c cpu) { writeHook(c, p) }}
}

func writeHook(c cpu, plan *Plan) {
	h := &hook{caller: caller{c}, plan: plan, taken: c.newLabel()}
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

// atMost lowers r to limit.
func (h *hook) atMost(r reg, limit imm) {
	small := h.newLabel()
	h.jumpIf(r, below, limit, small)
	h.set(r, limit)
	h.mark(small)
}
