package runtime

import "github.com/gobolt/gobolt/internal/profile/counters"

// The shards follow the common counts in the file, one for each processor, as holes
// that take room only where something is counted. If any step of setting them up
// fails, the probes simply go on adding to the common counts.

// sharding is a machine's part in setting up shards.
type sharding struct {
	*sequences
	signature     imm
	threadPointer func(dst reg)
}

// Where glibc may keep a thread's rseq area, from the thread pointer: in
// the thread's descriptor above it, or since 2.41 below the static TLS.
const (
	highestArea imm = 2560
	lowestArea  imm = -16 << 10
)

// maxShardMappings bounds what a process leaks, as dlclose does not unmap a library's shards.
const maxShardMappings imm = 1024

// Registers while the shards are set up.
const (
	areaOffset = kept0
	shardCount = kept1
	// written, which writeHead needs, is kept2.
	shardsSize = kept3
	shardsEnd  = kept4 // in the file
)

func (h *hook) mapShards() {
	none := h.newLabel()
	// A store to a hole raises SIGBUS on a full disk, which only the guard makes harmless.
	h.address(arg0, h.plan.Private)
	h.load(arg0, arg0, privateGuard, bits64)
	h.jumpIf(arg0, equal, imm(0), none)
	h.compute(arg0, plus, imm(guardMappings))
	h.set(arg1, imm(1))
	h.atomicAdd(arg0, arg1)
	h.load(arg0, arg0, 0, bits64)
	h.jumpIf(arg0, atLeast, maxShardMappings, none)
	// Where address space is rationed, it is the program's.
	h.readLimit(limitAddressSpace)
	h.jumpIf(arg0, unequal, imm(-1), none)

	h.findArea(none)
	h.countProcessors(none)
	h.constant(shardsSize, h.plan.Shape.CountsSize)
	h.compute(shardsSize, times, shardCount)
	h.growForShards(none)
	h.call(sysMmap, imm(0), shardsSize, protReadWrite, mapShared, saved(localFile), planned(h.plan.fileSize()))
	h.jumpIf(result, less, imm(0), none)
	h.publishShards()
	h.mark(none)
}

// findArea asks the kernel to unregister each likely area, with a wrong signature. That
// changes nothing, and fails in a way of its own for the area that is registered.
func (h *hook) findArea(none label) {
	const area = kept1
	found := h.newLabel()
	h.set(areaOffset, highestArea)
	next := h.here()
	h.sharding.threadPointer(area)
	h.compute(area, plus, areaOffset)
	h.call(sysRseq, area, rseqSize, rseqUnregister, ^h.sharding.signature)
	h.jumpIf(result, equal, errNotPermitted, found)
	h.jumpIf(result, unequal, errInvalid, none)
	h.compute(areaOffset, minus, rseqSize)
	h.jumpIf(areaOffset, unequal, lowestArea, next)
	h.jump(none)

	h.mark(found)
	// Only a second registration with the same signature fails so. A sandbox's refusal does not.
	h.call(sysRseq, area, rseqSize, imm(0), h.sharding.signature)
	h.jumpIf(result, unequal, errInUse, none)
}

// countProcessors finds the highest processor that the thread may run on, and adds one.
func (h *hook) countProcessors(none label) {
	const at, mask, number = arg0, arg1, arg2
	h.call(sysGetaffinity, imm(0), imm(pieceSize), local(localBuffer))
	h.jumpIf(result, less, imm(1), none)
	local(localBuffer).into(h, at)
	h.compute(at, plus, result)
	h.set(number, result)
	lower := h.here()
	h.jumpIf(number, equal, imm(0), none)
	h.compute(at, minus, imm(1))
	h.compute(number, minus, imm(1))
	h.load(mask, at, 0, bits8)
	h.jumpIf(mask, equal, imm(0), lower)
	h.set(shardCount, imm(8))
	h.compute(shardCount, times, number)
	higher := h.here()
	h.compute(shardCount, plus, imm(1))
	h.compute(mask, shiftRight, imm(1))
	h.jumpIf(mask, unequal, imm(0), higher)
	h.atMost(shardCount, counters.MaxShards)
}

// growForShards allocates the last byte. Unlike ftruncate, that cannot cut off what another run has added.
func (h *hook) growForShards(failed label) {
	done := h.newLabel()
	h.constant(shardsEnd, h.plan.fileSize())
	h.compute(shardsEnd, plus, shardsSize)
	h.call(sysFstat, saved(localFile), local(localBuffer))
	h.jumpIf(result, less, imm(0), failed)
	saved(localBuffer+statSize).into(h, arg0)
	h.jumpIf(arg0, atLeast, shardsEnd, done)
	h.readLimit(limitFileSize)
	h.jumpIf(arg0, below, shardsEnd, failed)
	h.compute(shardsEnd, minus, imm(1))
	h.call(sysFallocate, saved(localFile), imm(0), shardsEnd, imm(1))
	h.jumpIf(result, unequal, imm(0), failed)

	// If the file was emptied meanwhile, it now starts with zeros, and no later run would know it.
	h.call(sysPread, saved(localFile), local(localBuffer), imm(wordSize), imm(0))
	h.jumpIf(result, unequal, imm(wordSize), failed)
	saved(localBuffer).into(h, arg0)
	h.jumpIf(arg0, unequal, imm(0), done)
	h.writeHead(failed)
	h.mark(done)
}

// publishShards takes the mapping in result. It stores the area's offset last, as other threads' probes go by that.
func (h *hook) publishShards() {
	const shards, private = kept4, arg0
	h.set(shards, result)
	h.call(sysMadvise, shards, shardsSize, adviseRandom) // reading ahead would fill the holes
	h.address(private, h.plan.Private)
	for i, s := range h.sharding.sequences {
		descriptor := int64(privateSequences + i*descriptorSize)
		h.labelAddress(arg1, s.start)
		h.store(private, descriptor+descriptorStart, arg1, bits64)
		h.labelAddress(arg2, s.end)
		h.compute(arg2, minus, arg1)
		h.store(private, descriptor+descriptorLength, arg2, bits64)
		h.labelAddress(arg1, s.abort)
		h.store(private, descriptor+descriptorAbort, arg1, bits64)
	}
	h.store(private, privateShards, shards, bits64)
	h.store(private, privateShardsSize, shardsSize, bits64)
	h.compute(shards, shiftRight, imm(3))
	h.store(private, privateFirstWord, shards, bits64)
	h.constant(arg1, h.plan.Shape.CountsSize/wordSize)
	h.store(private, privateShardWords, arg1, bits64)
	h.store(private, privateShardCount, shardCount, bits64)
	h.store(private, privateArea, areaOffset, bits64)
}
