package runtime

// The file's counts are first mapped anywhere. That shows that mapping works,
// and gives a place to add what was counted before the hook.
//
// A lone thread adds the private counts and then maps over them. With other
// threads, what they count between the two steps would be lost. So each chunk is
// first lent to a pipe, which holds on to the pages themselves; once the file has
// taken their place, reading the pipe gives their final contents.

// Registers while the counts move. Offsets are within the counts.
const (
	trial    = kept0 // the address of the first mapping
	merged   = kept1 // the offset up to which counts have been added
	source   = kept2 // the address of the old counts for that offset
	mergeEnd = kept3 // the offset where merge stops
	chunkEnd = kept4
	total    = kept5 // the size of the counts
)

// chunkSize is what a pipe holds by default, and a multiple of every page size.
const chunkSize = 64 << 10

func (h *hook) mapCounts() {
	alone, failed, done := h.newLabel(), h.newLabel(), h.newLabel()
	h.constant(total, h.plan.Shape.CountsSize)
	h.call(sysMmap, imm(0), total, protReadWrite, mapShared, saved(localFile), planned(h.plan.Shape.CountsOffset))
	h.jumpIf(result, less, imm(0), h.failures[cannotMap])
	h.set(trial, result)
	h.guardTrial(trial)
	h.set(merged, imm(0))

	// The directory has two links, and one for each thread. Without /proc this
	// may be a sandbox, where losing a few counts beats being killed for vmsplice.
	h.call(sysFstatat, currentDirectory, literal("/proc/self/task"), local(localBuffer), imm(0))
	h.jumpIf(result, less, imm(0), alone)
	h.load(arg0, stack, localBuffer+h.abi().statLinks, bits32)
	h.jumpIf(arg0, below, imm(4), alone)
	h.call(sysPipe2, local(localPipe), openCloseOnExec|openNonBlocking)
	h.jumpIf(result, less, imm(0), alone)
	h.moveChunks()
	h.call(sysClose, saved32(localPipe))
	h.call(sysClose, saved32(localPipe+4))
	h.jumpIf(merged, atLeast, total, done)

	h.mark(alone)
	h.moveRest()
	h.jumpIf(result, less, imm(0), failed)
	h.jump(done)

	h.mark(failed)
	h.fillHole(chunkEnd, total)
	h.guardTrial(imm(0))
	h.call(sysMunmap, trial, total)
	h.jump(h.failures[cannotMap])

	h.mark(done)
	h.guardTrial(imm(0))
	h.call(sysMunmap, trial, total)
}

// rangeFrom puts the address and size of a part of the counts in arg0 and arg1.
func (h *hook) rangeFrom(start, end reg) {
	h.address(arg0, h.plan.Counts)
	h.compute(arg0, plus, start)
	h.set(arg1, end)
	h.compute(arg1, minus, start)
}

func (h *hook) mapOver(start, end reg) {
	h.rangeFrom(start, end)
	h.constant(arg5, h.plan.Shape.CountsOffset)
	h.compute(arg5, plus, start)
	h.call(sysMmap, arg0, arg1, protReadWrite, mapShared|mapFixed, saved(localFile), arg5)
}

// fillHole gives probes memory to count in, since a mapOver that fails late leaves none.
func (h *hook) fillHole(start, end reg) {
	h.rangeFrom(start, end)
	h.call(sysMmap, arg0, arg1, protReadWrite, mapPrivate|mapAnonymous|mapNoReplace, imm(-1), imm(0))
}

// moveRest moves all that follows the last chunk, and leaves the result of mapping it.
func (h *hook) moveRest() {
	h.set(chunkEnd, merged)
	h.rangeFrom(merged, total)
	h.set(source, arg0)
	h.call(sysMadvise, arg0, arg1, advisePopulateRead) // only saves a fault for each page
	h.set(mergeEnd, total)
	h.merge()
	h.mapOver(chunkEnd, total)
}

// moveChunks moves counts through the pipe until all are moved or a step fails.
func (h *hook) moveChunks() {
	unmapped, unread, stop := h.newLabel(), h.newLabel(), h.newLabel()
	chunk := h.here()
	h.rangeFrom(merged, total)
	h.atMost(arg1, chunkSize)
	h.store(stack, localArgs, arg0, bits64)
	h.store(stack, localArgs+wordSize, arg1, bits64)
	h.call(sysMadvise, arg0, arg1, advisePopulateWrite)
	h.ownPages()
	h.call(sysVmsplice, saved32(localPipe+4), local(localArgs), imm(1), spliceNonBlocking)
	h.jumpIf(result, less, imm(1), stop)
	h.set(chunkEnd, merged)
	h.compute(chunkEnd, plus, result)
	h.mapOver(merged, chunkEnd)
	h.jumpIf(result, less, imm(0), unmapped)

	piece := h.here()
	local(localBuffer).into(h, source)
	h.call(sysRead, saved32(localPipe), source, imm(pieceSize))
	h.jumpIf(result, unequal, imm(pieceSize), unread)
	h.set(mergeEnd, merged)
	h.compute(mergeEnd, plus, result)
	h.merge()
	h.jumpIf(merged, below, chunkEnd, piece)
	h.jumpIf(merged, below, total, chunk)
	h.mark(unread)
	h.set(merged, chunkEnd) // the chunk is the file's now, and must not be added to itself
	h.jump(stop)
	h.mark(unmapped)
	h.fillHole(merged, chunkEnd)
	h.mark(stop)
}

// ownPages writes to each page of the chunk in localArgs, or the pipe could get the kernel's page of zeros.
func (h *hook) ownPages() {
	h.load(arg0, stack, localArgs, bits64)
	h.load(arg1, stack, localArgs+wordSize, bits64)
	h.compute(arg1, plus, arg0)
	h.set(arg2, imm(0))
	page := h.here()
	h.atomicAdd(arg0, arg2)
	h.compute(arg0, plus, imm(smallestPage))
	h.jumpIf(arg0, below, arg1, page)
}

// merge adds the counts at source to the file, two words at a time, from merged up to mergeEnd.
func (h *hook) merge() {
	const first, second, at = arg0, arg1, arg2
	next, slot := h.newLabel(), h.newLabel()
	found, done := h.newLabel(), h.newLabel()
	pair := h.here()
	h.load(first, source, 0, bits64)
	h.load(second, source, wordSize, bits64)
	h.compute(first, or, second)
	h.jumpIf(first, unequal, imm(0), found)
	h.mark(next)
	h.compute(source, plus, imm(slotSize))
	h.compute(merged, plus, imm(slotSize))
	h.jumpIf(merged, below, mergeEnd, pair)
	h.jump(done)

	h.mark(found)
	h.load(first, source, 0, bits64)
	h.constant(at, h.plan.Shape.TableOffset())
	h.jumpIf(merged, atLeast, at, slot)
	h.set(at, trial)
	h.compute(at, plus, merged)
	h.atomicAdd(at, first)
	h.compute(at, plus, imm(wordSize))
	h.atomicAdd(at, second)
	h.jump(next)

	h.mark(slot)
	h.insert(first, second, next)
	h.mark(done)
}

// insert adds count to the file's slot for key, as the target routine would, and goes on to next.
func (h *hook) insert(key, count reg, next label) {
	const at, offset, probesLeft, scratch = arg2, arg3, arg4, arg5
	found := h.newLabel()
	h.jumpIf(key, equal, imm(0), next)
	h.constant(offset, hashFactor)
	h.compute(offset, times, key)
	h.constant(scratch, h.plan.hashShift())
	h.compute(offset, shiftRight, scratch)
	h.set(probesLeft, imm(maxProbes))

	probe := h.here()
	h.constant(scratch, h.plan.slotMask())
	h.compute(offset, and, scratch)
	h.constant(at, h.plan.Shape.TableOffset())
	h.compute(at, plus, trial)
	h.compute(at, plus, offset)
	h.claim(at, key)
	h.jumpIf(result, equal, imm(0), found)
	h.jumpIf(result, equal, key, found)
	h.compute(offset, plus, imm(slotSize))
	h.compute(probesLeft, minus, imm(1))
	h.jumpIf(probesLeft, unequal, imm(0), probe)

	h.constant(at, h.plan.Shape.OverflowOffset())
	h.compute(at, plus, trial)
	h.atomicAdd(at, count)
	h.compute(key, shiftRight, imm(32))
	h.compute(key, minus, imm(1))
	h.set(at, imm(wordSize))
	h.compute(at, times, key)
	h.compute(at, plus, trial)
	h.atomicAdd(at, count)
	h.jump(next)

	h.mark(found)
	h.compute(at, plus, imm(wordSize))
	h.atomicAdd(at, count)
	h.jump(next)
}
