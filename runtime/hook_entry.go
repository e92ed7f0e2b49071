package runtime

// restoreEntry is for the hook of a dynamic loader. That compares AT_ENTRY with its own
// start to learn whether it was run as a command, as by ldd, and there it must not find the hook.
func (h *hook) restoreEntry() {
	const at, word, hookAt = arg0, arg1, arg2
	done := h.newLabel()
	// The kernel left the count of arguments, the arguments, the environment and the auxiliary vector.
	h.set(at, stack)
	h.compute(at, plus, imm(h.stackDepth()))
	for range 2 {
		next := h.here()
		h.compute(at, plus, imm(wordSize))
		h.load(word, at, 0, bits64)
		h.jumpIf(word, unequal, imm(0), next)
	}
	h.compute(at, minus, imm(wordSize))
	next := h.here()
	h.compute(at, plus, imm(2*wordSize))
	h.load(word, at, 0, bits64)
	h.jumpIf(word, equal, imm(0), done)
	h.jumpIf(word, unequal, auxiliaryEntry, next)
	h.load(word, at, wordSize, bits64)
	h.labelAddress(hookAt, h.start)
	h.jumpIf(word, unequal, hookAt, done)
	h.address(word, h.plan.Resume)
	h.store(at, wordSize, word, bits64)
	h.mark(done)
}
