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
	if !h.plan.AppendPID {
		h.checkIsProfile()
		if !h.plan.Replace {
			h.jump(h.failures[otherBinary])
			return
		}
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

// removeFile does not empty the file, as a program may still count into it.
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

// fdataLine is the fields of a line that a program instrumented by llvm-bolt writes, as ranges of
// characters: of a source and of a target, the kind, the name and the offset; and then two counts.
var fdataLine = [...]struct {
	first, rest string
	end         imm
}{
	{"02", "", ' '}, {"!/:\xff", "!\xff", ' '}, {"09af", "09af", ' '},
	{"02", "", ' '}, {"!/:\xff", "!\xff", ' '}, {"09af", "09af", ' '},
	{"09", "09", ' '}, {"09", "09", '\n'},
}

// checkIsProfile fails unless the file, whose start checkID has read, has our magic or opens with a line of fdata.
func (h *hook) checkIsProfile() {
	const at, char = arg0, arg1
	done := h.newLabel()
	h.address(arg0, h.plan.Head.Start)
	h.load(arg0, arg0, 0, bits64)
	saved(localBuffer).into(h, arg1)
	h.jumpIf(arg0, equal, arg1, done)

	h.call(sysPread, saved(localFile), local(localBuffer), imm(pieceSize-1), imm(0))
	h.jumpIf(result, less, imm(0), h.failures[cannotOpen])
	local(localBuffer).into(h, at)
	h.compute(result, plus, at)
	h.set(char, imm(0))
	h.store(result, 0, char, bits8)
	take := func(ranges string, matched label) {
		h.load(char, at, 0, bits8)
		h.compute(at, plus, imm(1))
		for i := 0; i < len(ranges); i += 2 {
			h.set(result, char)
			h.compute(result, minus, imm(ranges[i]))
			h.jumpIf(result, below, imm(ranges[i+1]-ranges[i])+1, matched)
		}
	}
	for _, field := range fdataLine {
		rest := h.newLabel()
		take(field.first, rest)
		h.jump(h.failures[notProfile])
		h.mark(rest)
		take(field.rest, rest)
		h.jumpIf(char, unequal, field.end, h.failures[notProfile])
	}
	h.mark(done)
}
