package runtime

import "github.com/gobolt/gobolt/internal/format/unwind"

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
	signals
	guard    *guard    // or nil
	sharding *sharding // or nil
	wrappers []*wrapper
	start    label
	plan     *Plan
	failures [len(causes)]label
	taken    label // the file is another's
}

// hookFrameSize is the stack that the hook needs, a multiple of 16.
func hookFrameSize(plan *Plan) int64 {
	return localBuffer + int64(max(pieceSize, len(plan.Path)+messageRoom)+15)&^15
}

// hookRoutines returns the hook, the wrappers and the relays. frame is how the machine saves registers around a hook.
func hookRoutines(c cpu, plan *Plan, g *guard, shards *sharding, cie *unwind.CIE, frame func(startUp)) []routine {
	h := &hook{signals: signals{caller{c}}, plan: plan, guard: g, sharding: shards, taken: c.newLabel()}
	if g != nil {
		h.wrappers = newWrappers(c, plan, g)
	}
	routines := []routine{{hookName, cie, func() {
		h.start = h.here()
		frame(startUp{atEntry: plan.AtEntry, resume: plan.Resume, frameSize: hookFrameSize(plan), body: func(cpu) { h.write() }})
	}}}
	for _, w := range h.wrappers {
		routines = append(routines, routine{wrapperPrefix + w.Name, cie, w.write})
	}
	return append(routines, relayRoutines(c, plan, cie)...)
}

func (h *hook) write() {
	for i := range h.failures {
		h.failures[i] = h.newLabel()
	}
	done, finish := h.newLabel(), h.newLabel()

	if h.plan.InLoader {
		h.restoreEntry()
	}
	h.address(arg0, h.plan.Private+privateStarted)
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
	if h.guard != nil {
		h.postGuard()
	}
	h.mapCounts()
	if h.sharding != nil {
		h.mapShards()
	}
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
	h.save(localArgs, blockable)
	h.call(sysSigprocmask, signalsBlock, local(localArgs), imm(0), signalSetSize)
}

// atMost lowers r to limit.
func (h *hook) atMost(r reg, limit imm) {
	small := h.newLabel()
	h.jumpIf(r, below, limit, small)
	h.set(r, limit)
	h.mark(small)
}
