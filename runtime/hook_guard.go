package runtime

// postGuard has the guard watch over this file's counts. Where that fails, the counts go unguarded.
func (h *hook) postGuard() {
	done := h.newLabel()
	h.findOrMakeGuard(done)
	h.address(arg1, h.plan.Private)
	h.store(arg1, privateGuard, guardAt, bits64)
	h.constant(arg0, h.plan.Shape.CountsSize)
	h.store(arg1, privateSize, arg0, bits64)
	h.address(arg0, h.plan.Counts)
	h.store(arg1, privateCounts, arg0, bits64)
	h.set(arg0, clientMark)
	h.store(arg1, privateMark, arg0, bits64)

	// A library that is loaded again at the same address is on the list already.
	listed := h.newLabel()
	h.set(arg0, guardAt)
	h.compute(arg0, plus, imm(guardClients))
	h.set(arg2, guardAt)
	h.compute(arg2, plus, imm(guardSize))
	next := h.here()
	h.claim(arg0, arg1)
	h.jumpIf(result, equal, imm(0), listed)
	h.jumpIf(result, equal, arg1, listed)
	h.compute(arg0, plus, imm(wordSize))
	h.jumpIf(arg0, below, arg2, next)
	h.mark(listed)

	h.raiseGuard(h.guard, localArgs)
	h.installWrappers()
	// The hook itself adds to the file.
	h.save(localArgs, busBit)
	h.call(sysSigprocmask, signalsUnblock, local(localArgs), imm(0), signalSetSize)
	saved(localSignals).into(h, arg0)
	h.translate(arg0, conceal, done)
	h.save(localSignals, arg0)
	h.mark(done)
}

// findOrMakeGuard leaves the address of a guard in guardAt.
func (h *hook) findOrMakeGuard(failed label) {
	none, done := h.newLabel(), h.newLabel()
	h.call(sysSigaction, signalBus, imm(0), local(localArgs), signalSetSize)
	h.jumpIf(result, unequal, imm(0), failed)
	saved(localArgs+actionHandler).into(h, guardAt)
	h.compute(guardAt, and, imm(-smallestPage))
	h.jumpIf(guardAt, equal, imm(0), none)
	h.set(arg0, guardAt)
	h.jumpUnlessHolds(planned(h.guard.checksum), none)
	h.jump(done)

	h.mark(none)
	h.call(sysMmap, imm(0), imm(guardSize), protReadWrite, mapPrivate|mapAnonymous, imm(-1), imm(0))
	h.jumpIf(result, less, imm(0), failed)
	h.set(guardAt, result)
	const from, to, end, word = arg0, arg1, arg2, arg3
	h.text(from, string(h.guard.image))
	h.set(to, guardAt)
	h.set(end, guardAt)
	h.compute(end, plus, imm(len(h.guard.image)))
	next := h.here()
	h.load(word, from, 0, bits64)
	h.store(to, 0, word, bits64)
	h.compute(from, plus, imm(wordSize))
	h.compute(to, plus, imm(wordSize))
	h.jumpIf(to, below, end, next)
	h.call(sysMprotect, guardAt, imm(guardActions), protReadExecute)
	h.jumpIf(result, equal, imm(0), done)
	h.call(sysMunmap, guardAt, imm(guardSize))
	h.jump(failed)
	h.mark(done)
}

// guardTrial tells the guard where the hook's second mapping is, or with 0 that it is about to go.
func (h *hook) guardTrial(at operand) {
	h.address(arg0, h.plan.Private)
	h.set(arg1, at)
	h.store(arg0, privateTrial, arg1, bits64)
}
