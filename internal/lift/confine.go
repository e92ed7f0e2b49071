package lift

import "github.com/gobolt/gobolt/internal/program"

// confine pins what could only move if its old copy were kept, or together
// with a neighbour. Each of the other functions can then move or stay alone.
func (l *Lifter) confine() {
	p := l.p
	tie := func(a, b *program.Part, why program.Reason) {
		if a.Restrict(program.Pinned, why); b != nil {
			b.Restrict(program.Pinned, why)
		}
	}
	for _, part := range p.Parts {
		switch {
		case part.IsPrefix:
			part.Falls = false
		case part.Falls || part.Glued:
			tie(part, p.After(part), reasonFalls)
		}
		if part.KeepsBody || part.KeepsAddress {
			part.Restrict(program.Pinned, reasonUnknownNames)
		}
		if part.Zone != part.Func.Parts[0].Zone || p.FixedEntries && part.Treatment == program.Rigid {
			part.Restrict(program.Pinned, reasonInPlace)
		}
		for _, ref := range part.Refs {
			if ref.Field.Short() {
				tie(part, p.PartAt(ref.Target), reasonShortJump)
			}
		}
	}
	for _, part := range p.Parts {
		if part.IsPrefix && part.Treatment != program.Free {
			part.Func.Parts[0].Restrict(program.Pinned, part.Reason)
		}
	}
}
