package runtime

import "github.com/gobolt/gobolt/internal/profile/counters"

// Registers while the file is prepared.
const (
	sizeFound  = kept0
	sizeWanted = kept1
	written    = kept2
)

// nameFile leaves the file's name in localBuffer.
func (h *hook) nameFile() {
	h.set(cursor, stack)
	h.compute(cursor, plus, imm(localBuffer))
	h.appendName(h.plan.Path)
}

func (h *hook) openFile() {
	h.nameFile()
	flags := openReadWrite | openCreate | openCloseOnExec | openNonBlocking | openNoTerminal | h.abi().openNoFollow
	h.call(sysOpenat, currentDirectory, local(localBuffer), flags, imm(0o666))
	h.save(localFile, result)
	h.jumpIf(result, equal, errLoop, h.failures[symbolicLink])
	h.jumpIf(result, equal, errIsDirectory, h.failures[notRegular])
	h.jumpIf(result, equal, errNoDevice, h.failures[notRegular])
	h.jumpIfNoSpace(h.failures[noSpace])
	h.jumpIf(result, less, imm(0), h.failures[cannotOpen])

	h.statFile()
	h.load(arg0, stack, localBuffer+h.abi().statMode, bits32)
	h.compute(arg0, shiftRight, modeTypeShift)
	h.jumpIf(arg0, unequal, modeTypeRegular, h.failures[notRegular])
}

func (h *hook) statFile() {
	h.call(sysFstat, saved(localFile), local(localBuffer))
	h.jumpIf(result, less, imm(0), h.failures[cannotOpen])
}

func (h *hook) jumpIfNoSpace(to label) {
	h.jumpIf(result, equal, errNoSpace, to)
	h.jumpIf(result, equal, errQuota, to)
}

// The hook waits for the lock in steps, for a second at most.
const (
	lockPause    imm = 2_000_000 // nanoseconds
	maxLockTries imm = 500
)

// lockFile waits for a run that is making the file, but not for long, as anyone may hold
// the lock. Two runs of one binary that both make the file write the same bytes.
func (h *hook) lockFile() {
	const triesLeft = kept0
	done := h.newLabel()
	h.set(triesLeft, maxLockTries)
	again := h.here()
	h.call(sysFlock, saved(localFile), lockExclusive|lockNoWait)
	h.jumpIf(result, equal, imm(0), done)
	h.jumpIf(result, unequal, errBusy, h.failures[cannotLock])
	h.statFile()
	h.load(arg0, stack, localBuffer+statSize, bits64)
	h.constant(arg1, h.plan.fileSize())
	h.jumpIf(arg0, atLeast, arg1, done) // it is whole
	h.save(localArgs, imm(0))
	h.save(localArgs+wordSize, lockPause)
	h.call(sysNanosleep, local(localArgs), imm(0))
	h.compute(triesLeft, minus, imm(1))
	h.jumpIf(triesLeft, unequal, imm(0), again)
	h.mark(done)
}

// prepareFile leaves a file that is ours, whole, and has all its blocks: a
// store to a hole would raise SIGBUS on a full disk.
func (h *hook) prepareFile() {
	const allocated = kept3
	grow, ready := h.newLabel(), h.newLabel()
	h.statFile()
	h.load(sizeFound, stack, localBuffer+statSize, bits64)
	h.load(allocated, stack, localBuffer+statBlocks, bits64)
	h.constant(sizeWanted, h.plan.fileSize())
	h.jumpIf(sizeFound, equal, imm(0), grow)
	h.checkID()
	h.jumpIf(sizeFound, below, sizeWanted, grow)

	// A copy of the file may have holes. The blocks of shards must not hide them.
	h.set(arg0, sizeFound)
	h.compute(arg0, shiftRight, statBlockShift)
	h.jumpIf(allocated, atLeast, arg0, ready)
	h.call(sysFallocate, saved(localFile), imm(0), imm(0), sizeWanted)
	h.jumpIfNoSpace(h.failures[noSpace])
	h.jump(ready)

	h.mark(grow)
	h.growFile(ready)
	h.mark(ready)
}

// checkID takes a file that was cut short within the id for ours, if what is left agrees.
func (h *hook) checkID() {
	h.address(arg0, h.plan.Head.Start)
	for offset := int64(0); offset < counters.IDSize; offset += wordSize {
		h.load(arg1, arg0, offset, bits64)
		h.store(stack, localBuffer+offset, arg1, bits64)
	}
	h.call(sysPread, saved(localFile), local(localBuffer), imm(counters.IDSize), imm(0))
	h.jumpIf(result, less, imm(0), h.failures[cannotOpen])
	h.address(arg0, h.plan.Head.Start)
	for offset := int64(0); offset < counters.IDSize; offset += wordSize {
		h.load(arg1, arg0, offset, bits64)
		h.load(arg2, stack, localBuffer+offset, bits64)
		h.jumpIf(arg1, unequal, arg2, h.taken)
	}
}

// growFile writes the head first and reaches the full size last, so that a run
// killed on the way leaves a file that the next one knows and finishes.
func (h *hook) growFile(ready label) {
	grown, undo := h.newLabel(), h.newLabel()
	h.readLimit(limitFileSize)
	h.jumpIf(arg0, below, sizeWanted, h.failures[overLimit])

	h.writeHead(undo)
	h.call(sysFallocate, saved(localFile), imm(0), imm(0), sizeWanted)
	h.jumpIf(result, equal, imm(0), grown)
	h.jumpIfNoSpace(undo)
	h.writeZeros(undo)
	h.mark(grown)
	// If the file was emptied meanwhile, it now starts with zeros, and no later run would know it.
	h.writeHead(undo)
	h.jump(ready)

	h.mark(undo)
	h.set(written, result)
	h.call(sysFtruncate, saved(localFile), sizeFound)
	h.set(result, written)
	h.jumpIfNoSpace(h.failures[noSpace])
	h.jump(h.failures[cannotWrite])
}

// readLimit leaves a resource's limit in arg0, or -1 if it has none.
func (h *hook) readLimit(resource imm) {
	h.save(localArgs, imm(-1))
	h.call(sysPrlimit, imm(0), resource, imm(0), local(localArgs))
	h.load(arg0, stack, localArgs, bits64)
}

func (h *hook) writeHead(failed label) {
	h.set(written, imm(0))
	more := h.here()
	h.address(arg1, h.plan.Head.Start)
	h.compute(arg1, plus, written)
	h.constant(arg2, h.plan.headSize())
	h.compute(arg2, minus, written)
	h.writeOn(failed)
	h.constant(arg0, h.plan.headSize())
	h.jumpIf(written, below, arg0, more)
}

// writeZeros stands in for fallocate. It spares the counts that a file cut short still has.
func (h *hook) writeZeros(failed label) {
	h.set(arg0, stack)
	h.set(arg1, stack)
	h.compute(arg1, plus, imm(pieceSize))
	h.set(arg2, imm(0))
	wipe := h.here()
	h.store(arg0, localBuffer, arg2, bits64)
	h.compute(arg0, plus, imm(wordSize))
	h.jumpIf(arg0, below, arg1, wipe)

	more := h.newLabel()
	h.jumpIf(written, atLeast, sizeFound, more)
	h.set(written, sizeFound)
	h.mark(more)
	local(localBuffer).into(h, arg1)
	h.set(arg2, sizeWanted)
	h.compute(arg2, minus, written)
	h.atMost(arg2, pieceSize)
	h.writeOn(failed)
	h.jumpIf(written, below, sizeWanted, more)
}

// writeOn writes up to arg2 bytes from arg1 at the offset written, which it advances.
func (h *hook) writeOn(failed label) {
	h.call(sysPwrite, saved(localFile), arg1, arg2, written)
	h.jumpIf(result, less, imm(1), failed)
	h.compute(written, plus, result)
}
