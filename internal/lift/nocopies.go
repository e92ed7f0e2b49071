package lift

import (
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// longestForwarder is the most that a jump from an old entry takes on any machine.
const longestForwarder = 12

// pinWhatNeedsOldCopies pins what could only move if its old copy were kept, or together
// with a neighbour. Each of the other functions can then move or stay alone.
func (l *Lifter) pinWhatNeedsOldCopies() {
	p := l.p
	tie := func(a, b *program.InputFragment, why reason.Reason) {
		a.Restrict(program.Pinned, why)
		if b != nil {
			b.Restrict(program.Pinned, why)
		}
	}
	for _, frag := range p.Fragments {
		switch {
		case frag.IsPrefix:
			frag.Falls = false
		case frag.Falls || frag.Glued && !p.MayGrow:
			tie(frag, p.After(frag), reason.FallsThrough)
		}
		if frag.KeepsBody || frag.KeepsAddress || frag.KeepsEntry && frag.Room().Size() < longestForwarder {
			frag.Restrict(program.Pinned, reason.UnknownReferences)
		}
		if frag.TextRegion != frag.Func.Fragments[0].TextRegion || p.FixedEntries && frag.Treatment == program.Rigid {
			frag.Restrict(program.Pinned, reason.CannotMove)
		}
		for _, ref := range frag.Refs {
			if ref.Field.Short() {
				tie(frag, p.FragmentAt(ref.Target), reason.ShortJump)
			}
		}
	}
	for _, frag := range p.Fragments {
		if frag.IsPrefix && frag.Treatment != program.Free {
			frag.Func.Fragments[0].Restrict(program.Pinned, frag.Reason)
		}
	}
}
