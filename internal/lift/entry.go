package lift

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// Whoever holds a function's address may read what lies before it, or write a jump over its entry.

// keepPrefixData keeps the address of each function that may have data in front, as GHC's have their info tables.
// With relocations, bytes that nothing explains already move with their neighbours.
func (l *Lifter) keepPrefixData() {
	for _, part := range l.p.Parts {
		if part.Index == 0 || !part.IsHeld() {
			continue
		}
		before := l.p.Parts[part.Index-1]
		if before.Limit != part.Start || before.Section != part.Section || before.IsPrefix || l.isIdleVeneer(before) || !l.mayEndInData(before) {
			continue
		}
		if l.p.KeepsAllOldCopies() {
			part.KeepsAddress = true
		} else {
			l.p.KeepTogether(addr.Range{Start: before.End - 1, End: part.Start + 1}, reasonData)
		}
	}
}

func (l *Lifter) mayEndInData(part *program.Part) bool {
	// Without a size, a function is only thought to end where it does.
	return part.Unexplained || !part.Framed && !part.Sized && (l.p.KeepsAllOldCopies() || part.HasData || part.Falls)
}

// pinPatchedEntries pins a function that keeps its address, if a jump there cannot lead on to a new copy. Calls
// go to that address too, so that they see a patch, and would then never reach the copy.
func (l *Lifter) pinPatchedEntries() {
	for _, f := range l.p.Functions {
		entry := f.Parts[0]
		if !entry.KeepsAddress {
			continue
		}
		jump := l.p.EntryJump(entry, l.p.Arch.JumpSize(isa.Always, isa.Far))
		if jump.End > entry.FirstTarget {
			entry.Restrict(program.Pinned, reasonShortEntry)
		}
		// A patcher that prepared the entry may check what it finds there.
		if jump.End <= entry.End && isPadding(l.p.Arch, entry.Bytes(jump.Start)[:jump.Size()]) {
			entry.Restrict(program.Pinned, reasonPatchSite)
		}
	}
}
