package runtime

import (
	"strings"
	"unicode"
)

// Why a run is not counted.
const (
	cannotOpen = iota
	symbolicLink
	notRegular
	cannotLock
	noSpace
	overLimit
	cannotWrite
	otherBinary
	notProfile
	cannotMap
)

var causes = [...]string{
	cannotOpen:   "cannot be opened",
	symbolicLink: "is a symbolic link",
	notRegular:   "is not a regular file",
	cannotLock:   "cannot be locked",
	noSpace:      "no space is left for it",
	overLimit:    "no space for it within the file size limit (ulimit -f)",
	cannotWrite:  "cannot be written",
	otherBinary:  "belongs to another binary",
	notProfile:   "is not a profile",
	cannotMap:    "cannot be mapped",
}

const (
	pidSuffix    = ".fdata"
	maxPIDDigits = 10
	messageRoom  = 160 // for all of a message but the path
)

// Registers while a text is built.
const (
	cursor = kept0 // its end, where there is a zero byte
	cause  = kept1
)

// reportFailure is where all failures lead. It falls through with the file closed.
func (h *hook) reportFailure() {
	report, closed := h.newLabel(), h.newLabel()
	for i, text := range causes {
		h.mark(h.failures[i])
		h.text(cause, ": "+text)
		h.jump(report)
	}
	h.mark(report)
	// Close first: the file has descriptor 2 if the program has no standard error.
	h.load(arg0, stack, localFile, bits64)
	h.jumpIf(arg0, less, imm(0), closed)
	h.call(sysFlock, arg0, lockRelease)
	h.call(sysClose, saved(localFile))
	h.mark(closed)

	local(localBuffer).into(h, cursor)
	h.append(literal("gobolt: "))
	h.appendName(harmless(h.plan.Path))
	h.append(cause)
	h.append(literal("; this run is not counted\n"))
	h.blockSignals()
	local(localBuffer).into(h, arg1)
	h.set(arg2, cursor)
	h.compute(arg2, minus, arg1)
	h.call(sysWrite, standardError, arg1, arg2)
	h.dropSignalOfWrite()
}

// dropSignalOfWrite takes back the signal that a failed write raised, which would end the program.
func (h *hook) dropSignalOfWrite() {
	raised, done := h.newLabel(), h.newLabel()
	h.set(arg0, imm(1<<(signalPipe-1)))
	h.jumpIf(result, equal, errBrokenPipe, raised)
	h.set(arg0, imm(1<<(signalFileSize-1)))
	h.jumpIf(result, unequal, errTooBig, done)
	h.mark(raised)
	const timeout = localArgs + wordSize
	h.save(localArgs, arg0)
	h.save(timeout, imm(0))
	h.save(timeout+wordSize, imm(0))
	h.call(sysSigtimedwait, local(localArgs), imm(0), local(timeout), signalSetSize)
	h.mark(done)
}

// harmless replaces what a terminal would not show as text. The result is no longer.
func harmless(path string) string {
	return strings.Map(func(r rune) rune {
		if r == unicode.ReplacementChar || !unicode.IsGraphic(r) {
			return '?'
		}
		return r
	}, path)
}

func (h *hook) appendName(path string) {
	if !h.plan.AppendPID {
		h.append(literal(path))
		return
	}
	h.append(literal(path + "."))
	h.appendPID()
	h.append(literal(pidSuffix))
}

// append copies a text to cursor.
func (h *hook) append(text argument) {
	const from, char = arg0, arg1
	text.into(h, from)
	next := h.here()
	h.load(char, from, 0, bits8)
	h.store(cursor, 0, char, bits8)
	h.compute(from, plus, imm(1))
	h.compute(cursor, plus, imm(1))
	h.jumpIf(char, unequal, imm(0), next)
	h.compute(cursor, minus, imm(1))
}

// appendPID writes the digits backwards into localArgs, and copies them from there.
func (h *hook) appendPID() {
	const digits, tenth, scratch = arg0, arg1, arg2
	const inverseOfTen, inverseShift = 0xcccccccd, 35 // exact for 32 bits
	h.save(localArgs+maxPIDDigits, imm(0))
	h.call(sysGetpid)
	saved(localPIDOffset).into(h, scratch)
	h.compute(result, plus, scratch)
	local(localArgs+maxPIDDigits).into(h, digits)
	next := h.here()
	h.constant(tenth, inverseOfTen)
	h.compute(tenth, times, result)
	h.compute(tenth, shiftRight, imm(inverseShift))
	h.set(scratch, imm(10))
	h.compute(scratch, times, tenth)
	h.compute(result, minus, scratch)
	h.compute(result, plus, imm('0'))
	h.compute(digits, minus, imm(1))
	h.store(digits, 0, result, bits8)
	h.set(result, tenth)
	h.jumpIf(result, unequal, imm(0), next)
	h.append(digits)
}
