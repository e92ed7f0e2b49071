package lift

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// Whoever holds a function's address may read what lies before it, or write a jump over its entry.

// keepPrefixData keeps the address of each function that may have data in front, as GHC's have their info tables.
// With relocations, bytes that nothing explains already move with their neighbours.
func (l *Lifter) keepPrefixData() {
	for _, frag := range l.p.Fragments {
		if frag.Index == 0 || !frag.IsHeld() {
			continue
		}
		before := l.p.Fragments[frag.Index-1]
		if before.Limit != frag.Start || before.Section != frag.Section || before.IsPrefix || l.isIdleVeneer(before) || !l.mayEndInData(before) {
			continue
		}
		if l.p.KeepsAllOldCopies() {
			frag.KeepsAddress = true
		} else {
			l.p.KeepTogether(addr.Range{Start: before.End - 1, End: frag.Start + 1}, reason.DataInCode)
		}
	}
}

func (l *Lifter) mayEndInData(frag *program.InputFragment) bool {
	// Without a size, a function is only thought to end where it does.
	return frag.Unexplained || !frag.Framed && !frag.Sized && (l.p.KeepsAllOldCopies() || frag.HasData || frag.Falls)
}

// pinPatchedEntries pins a function that keeps its address, if a jump there cannot lead on to a new copy. Calls
// go to that address too, so that they see a patch, and would then never reach the copy.
func (l *Lifter) pinPatchedEntries() {
	for _, f := range l.p.Functions {
		entry := f.Fragments[0]
		if !entry.KeepsAddress {
			continue
		}
		jump := l.p.EntryJump(entry, l.p.Arch.JumpSize(isa.Always, isa.Far))
		if jump.End > entry.FirstTarget {
			entry.Restrict(program.Pinned, reason.ShortEntry)
		}
		// A patcher that prepared the entry may check what it finds there.
		if jump.End <= entry.End && isPadding(l.p.Arch, entry.Bytes(jump.Start)[:jump.Size()]) {
			entry.Restrict(program.Pinned, reason.PatchSite)
		}
	}
}
