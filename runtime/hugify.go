package runtime

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
)

// This hook first asks for huge pages of the page cache, if the file is laid out for those.
// Failing that, it copies the hot code to anonymous huge pages, gives the copy the
// code's rights, and moves it over the code with one mremap. The kernel holds the
// lock of the address space meanwhile, so a thread that runs there waits in a page
// fault and then finds the same bytes. Until that call nothing of the program has
// changed, so every failure only drops the copy.

// HugePage is the size of a huge page where small ones have 4 KiB.
const HugePage = 2 << 20

// HugePlan is all that the hook for huge pages must know. Its addresses are before any load bias.
type HugePlan struct {
	// At, Resume and AtEntry are as in Plan. The hook lies outside Pages.
	At, Resume addr.Out
	AtEntry    bool
	// Pages may be replaced. It holds whole words of code up to CodeEnd, and then memory that is not in use.
	Pages   addr.OutRange
	CodeEnd addr.Out
	// Checksum is where the result of Checksum for that code is loaded.
	Checksum addr.Out
	// InFile says that the file holds all of Pages, at a multiple of HugePage.
	InFile bool
	// Guarded says that the code asks for AArch64's branch target identification.
	Guarded bool
}

// Checksum returns the two sums of Fletcher over the words of code.
func Checksum(code []byte) []byte {
	var sum, sumOfSums uint64
	for ; len(code) >= wordSize; code = code[wordSize:] {
		sum += binary.LittleEndian.Uint64(code)
		sumOfSums += sum
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, sum), sumOfSums)
}

// Registers of the hook.
const (
	hugeStart = kept0 // the whole huge pages within the plan's, wherever the file was loaded
	hugeSize  = kept1
	spare     = kept2 // the mapping that holds the copy
	toCopy    = kept3 // the distance from code to its copy, a multiple of HugePage
	hugeCopy  = kept4 // the copy of hugeStart
	tally     = kept5
)

type hugifier struct {
	caller
	plan *HugePlan
}

func (p *HugePlan) startUp() startUp {
	return startUp{atEntry: p.AtEntry, resume: p.Resume, frameSize: usageSize, body: func(c cpu) { hugifier{caller{c}, p}.write() }}
}

func (h hugifier) write() {
	drop, done := h.newLabel(), h.newLabel()
	spareSize := planned(h.plan.Pages.Size() + HugePage)

	h.findPages(done)
	if h.plan.InFile {
		h.mapFromFile(done)
	}
	h.call(sysMmap, imm(0), spareSize, protReadWrite, mapPrivate|mapAnonymous, imm(-1), imm(0))
	h.jumpIf(result, less, imm(0), done)
	h.set(spare, result)
	h.address(arg0, h.plan.Pages.Start)
	h.set(toCopy, spare)
	h.compute(toCopy, minus, arg0)
	h.roundUp(toCopy)
	h.set(hugeCopy, hugeStart)
	h.compute(hugeCopy, plus, toCopy)

	h.call(sysMadvise, hugeCopy, hugeSize, adviseHugePages)
	h.jumpIf(result, less, imm(0), drop)
	h.tryHugePage(drop)
	h.copyCode(drop)
	h.protectCopy(drop)
	h.moveCopy(drop)

	// Another thread may have mapped something where the copy was, so only what lies around it goes.
	h.set(arg1, hugeCopy)
	h.compute(arg1, minus, spare)
	h.call(sysMunmap, spare, arg1)
	h.compute(hugeCopy, plus, hugeSize)
	spareSize.into(h, arg1)
	h.compute(arg1, plus, spare)
	h.compute(arg1, minus, hugeCopy)
	h.call(sysMunmap, hugeCopy, arg1)
	h.jump(done)

	h.mark(drop)
	h.call(sysMunmap, spare, spareSize)
	h.mark(done)
}

// roundDown and roundUp change result.
func (h hugifier) roundDown(r reg) {
	h.set(result, imm(-HugePage))
	h.compute(r, and, result)
}

func (h hugifier) roundUp(r reg) {
	h.compute(r, plus, imm(HugePage-1))
	h.roundDown(r)
}

// findPages sets hugeStart and hugeSize. A loader that ignores the file's alignment costs one huge page.
func (h hugifier) findPages(none label) {
	h.address(hugeStart, h.plan.Pages.Start)
	h.roundUp(hugeStart)
	h.address(hugeSize, h.plan.Pages.End)
	h.roundDown(hugeSize)
	h.jumpIf(hugeStart, atLeast, hugeSize, none)
	h.compute(hugeSize, minus, hugeStart)
}

// mapFromFile asks for huge pages under the code as it is mapped. The first call has them read as such if they
// are not in memory. The second joins those that are, and succeeds only if all are then mapped as huge pages.
func (h hugifier) mapFromFile(mapped label) {
	refused := h.newLabel()
	h.call(sysMadvise, hugeStart, hugeSize, adviseHugePages)
	h.jumpIf(result, less, imm(0), refused)
	h.call(sysMadvise, hugeStart, hugeSize, adviseCollapse)
	h.jumpIf(result, equal, imm(0), mapped)
	h.mark(refused)
}

// tryHugePage writes all over the first huge page, and tells by the faults whether it is one:
// madvise also succeeds where they are turned off or used up. mincore would be simpler,
// but common lists of allowed system calls lack it. With no count, madvise is believed.
func (h hugifier) tryHugePage(small label) {
	const writes = 16
	countFaults := func(into reg) {
		h.save(usageMinorFaults, imm(0))
		h.call(sysGetrusage, usageOfThread, local(0))
		saved(usageMinorFaults).into(h, into)
	}
	countFaults(tally)
	h.set(arg0, imm(0))
	write := h.here()
	h.set(arg1, hugeCopy)
	h.compute(arg1, plus, arg0)
	h.store(arg1, 0, arg0, bits8) // a zero
	h.compute(arg0, plus, imm(HugePage/writes))
	h.jumpIf(arg0, below, imm(HugePage), write)
	h.compute(tally, plus, imm(writes/2))
	countFaults(arg0)
	h.jumpIf(arg0, atLeast, tally, small)
}

// copyCode gives up on code that is not as it was written. The kernel knows a uprobe
// by its file, so a copy of its breakpoint would kill the program.
func (h hugifier) copyCode(changed label) {
	const from, end, to, word, sum, sumOfSums = arg0, arg1, arg2, arg3, arg4, arg5
	h.address(arg0, h.plan.Pages.Start)
	h.call(sysMadvise, arg0, planned(h.plan.CodeEnd-h.plan.Pages.Start), advisePopulateRead) // only saves faults
	h.address(from, h.plan.Pages.Start)
	h.address(end, h.plan.CodeEnd)
	h.set(to, from)
	h.compute(to, plus, toCopy)
	h.set(sum, imm(0))
	h.set(sumOfSums, imm(0))
	next := h.here()
	h.load(word, from, 0, bits64)
	h.store(to, 0, word, bits64)
	h.compute(sum, plus, word)
	h.compute(sumOfSums, plus, sum)
	h.compute(from, plus, imm(wordSize))
	h.compute(to, plus, imm(wordSize))
	h.jumpIf(from, below, end, next)

	h.address(from, h.plan.Checksum)
	for i, r := range []reg{sum, sumOfSums} {
		h.load(word, from, int64(i)*wordSize, bits64)
		h.jumpIf(word, unequal, r, changed)
	}
}

// protectCopy makes the copy executable. On AArch64 the kernel then also brings the instruction cache up to date.
func (h hugifier) protectCopy(refused label) {
	done := h.newLabel()
	if h.plan.Guarded {
		h.call(sysMprotect, hugeCopy, hugeSize, protReadExecute|protGuarded)
		h.jumpIf(result, equal, imm(0), done)
		h.jumpIf(result, unequal, errInvalid, refused) // which says that the system guards no code
	}
	h.call(sysMprotect, hugeCopy, hugeSize, protReadExecute)
	h.jumpIf(result, less, imm(0), refused)
	h.mark(done)
}

// moveCopy tries more than once, as a kernel that is out of memory may fail after it has unmapped the code.
func (h hugifier) moveCopy(refused label) {
	const attempts = 8
	moved := h.newLabel()
	h.set(tally, imm(attempts))
	attempt := h.here()
	h.call(sysMremap, hugeCopy, hugeSize, hugeSize, remapMayMove|remapFixed, hugeStart)
	h.jumpIf(result, equal, hugeStart, moved)
	h.compute(tally, minus, imm(1))
	h.jumpIf(tally, unequal, imm(0), attempt)
	h.jump(refused)
	h.mark(moved)
}
