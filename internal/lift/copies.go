package lift

import (
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// Without relocations, the old copy of a function is kept. That is not needed if it is itself the
// new copy of an earlier rewrite, which is named only by what that rewrite wrote. All of that
// is found again, but for the entries of its copies of jump tables.

// isDisposable reports whether a fragment is such a copy.
func (l *Lifter) isDisposable(frag *program.InputFragment) bool {
	return l.p.KeepsAllOldCopies() && frag.Start >= l.p.CopiesFrom
}

// keepCopiedCases keeps the copies that any word of an earlier rewrite's jump tables may lead into.
func (l *Lifter) keepCopiedCases() {
	for _, s := range l.p.File.AddedSections() {
		if s.Start < l.p.CopiesFrom || !strings.HasPrefix(s.Name, ".rodata.gobolt") {
			continue
		}
		l.keepTargets(s, s.Range, isa.Abs64, 0)
		// Distances are from an address that code takes, and lie between the neighbouring such addresses.
		bounds := slices.Concat([]addr.In{s.Start}, l.takenIn(s), []addr.In{s.End})
		for i := 1; i < len(bounds)-1; i++ {
			l.keepTargets(s, addr.Range{Start: bounds[i-1], End: bounds[i+1]}, isa.Rel32, bounds[i])
		}
	}
}

// takenIn returns the addresses in a section that code names, in order.
func (l *Lifter) takenIn(s *input.Section) (taken []addr.In) {
	for _, frag := range l.p.Fragments {
		for _, ref := range frag.Refs {
			if s.Contains(ref.Target) {
				taken = append(taken, ref.Target)
			}
		}
	}
	slices.Sort(taken)
	return slices.Compact(taken)
}

func (l *Lifter) keepTargets(s *input.Section, r addr.Range, field isa.Field, base addr.In) {
	size := addr.In(field.Size())
	for at := addr.AlignUp(r.Start, uint64(size)); at+size <= r.End; at += size {
		if frag := l.p.FragmentAt(base + addr.In(field.Get(s.From(at)))); frag != nil {
			frag.KeepsBody = true
		}
	}
}
