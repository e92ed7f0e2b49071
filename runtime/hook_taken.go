package runtime

const (
	// pidStep is above any process id, and still fits in 32 bits after maxAttempts steps.
	pidStep     = 10_000_000
	maxAttempts = 100
)

// leaveTakenFile is where a file that belongs to another binary leads. Builds made for
// llvm-bolt give a program and its libraries one name, and use it again after a rebuild.
// So with AppendPID the hook tries the next number, and with Replace a new file.
func (h *hook) leaveTakenFile(open label) {
	h.mark(h.taken)
	if !h.plan.AppendPID && !h.plan.Replace {
		h.jump(h.failures[otherBinary])
		return
	}
	h.load(arg0, stack, localPIDOffset, bits64)
	h.jumpIf(arg0, atLeast, imm((maxAttempts-1)*pidStep), h.failures[otherBinary])
	h.compute(arg0, plus, imm(pidStep))
	h.save(localPIDOffset, arg0)
	if !h.plan.AppendPID {
		h.removeFile()
	}
	h.call(sysFlock, saved(localFile), lockRelease)
	h.call(sysClose, saved(localFile))
	h.restoreSignals()
	h.jump(open)
}

// removeFile does not empty the file, as a program that has it mapped would get SIGBUS.
func (h *hook) removeFile() {
	removed := h.newLabel()
	// If the run that had the lock before removed it, the name is that of the new file.
	h.statFile()
	h.load(arg0, stack, localBuffer+h.abi().statLinks, bits32)
	h.jumpIf(arg0, equal, imm(0), removed)
	h.nameFile()
	h.call(sysUnlinkat, currentDirectory, local(localBuffer), imm(0))
	h.jumpIf(result, less, imm(0), h.failures[otherBinary])
	h.mark(removed)
}
