package verify

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// checkStayingCode compares the code at the old addresses.
func checkStayingCode(p *pair) error {
	gone := merged(slices.Concat(p.m.Vacated, p.m.Forwarders, p.takenPadding()))
	p.sortClaims()
	var stretches []addr.Range
	for _, s := range p.old.LoadedSections() {
		if !s.IsCode() {
			continue
		}
		if uint64(len(p.newBytes(s.Start.Unmoved()))) < s.Size() {
			if !p.isEmptied(s) {
				p.differ(s.Start, "the section is gone or cut short")
			}
			continue
		}
		for r := range without(s.Range, gone) {
			stretches = p.appendCut(stretches, r)
		}
	}
	for _, r := range p.m.Forwarders {
		var jump isa.Inst
		code := p.new.BytesAt(r.Start, int(r.Size()))
		p.arch.DecodeMade(code, r.Start, &jump)
		if jump.Flow != isa.Jump || p.m.FragmentAt(jump.Target.Unmoved()) == nil || !p.consistsOf(code[jump.Len:], isa.Breakpoint) || !p.reaches(jump.Target.Unmoved(), r.Start) {
			p.differ(r.Start, "the old entry does not jump to the new one")
		}
	}
	p.checked("jumps from old entries", len(p.m.Forwarders))
	p.checkVacated()
	return p.walk(len(stretches), "instructions that stay", func(w *walker, i int) {
		r := stretches[i]
		if last := w.copied(r, r.Start.Unmoved(), true); (last == isa.Plain || last == isa.Branch) && p.m.IsVacated(r.End) &&
			p.oldFrames.at(r.End-1) == nil && !p.kernel && p.old.SectionAt(r.End) == p.old.SectionAt(r.Start) {
			w.differ(r.End-1, "runs on into code that is gone")
		}
	})
}

// isEmptied reports whether an earlier rewrite added a section of code, and only padding is left of it.
func (p *pair) isEmptied(s *input.Section) bool {
	for r := range without(s.Range, merged(slices.Clone(p.m.Vacated))) {
		if !p.consistsOf(p.old.BytesAt(r.Start, int(r.Size())), isa.Breakpoint) {
			return false
		}
	}
	return slices.Contains(p.old.AddedSections(), s)
}

// checkVacated makes sure that old code is traps, unless new code lies there.
func (p *pair) checkVacated() {
	trap := make([]byte, p.arch.TrapSize())
	p.arch.FillTraps(trap)
	var fragments []addr.Range
	for i := range p.m.Fragments {
		if f := &p.m.Fragments[i]; p.old.SectionAt(addr.In(f.Start)) != nil {
			fragments = append(fragments, addr.Range{Start: addr.In(f.Start), End: addr.In(f.End)})
		}
	}
	used := merged(append(fragments, p.claimed...))
	for _, vacated := range p.m.Vacated {
		if s := p.old.SectionAt(vacated.Start); s == nil || !s.IsCode() || vacated.End > s.End {
			p.differ(vacated.Start, "the map vacates what is not code")
			continue
		}
		for r := range without(vacated, used) {
			for i, b := range p.new.BytesAt(r.Start, int(r.Size())) {
				if b != trap[i%len(trap)] {
					p.differ(r.Start+addr.In(i), "the old code is not filled with traps")
					break
				}
			}
		}
	}
}

// appendCut appends r in fragments of a size for one job, which start at functions.
func (p *pair) appendCut(pieces []addr.Range, r addr.Range) []addr.Range {
	const jobSize = 64 << 10
	for {
		i, _ := slices.BinarySearch(p.starts, r.Start+jobSize)
		if i == len(p.starts) || p.starts[i] >= r.End {
			return append(pieces, r)
		}
		pieces = append(pieces, addr.Range{Start: r.Start, End: p.starts[i]})
		r.Start = p.starts[i]
	}
}

func (p *pair) sortClaims() { p.claimed = merged(p.claimed) }

// isClaimed reports whether another check took care of some of r before the last sortClaims.
func (p *pair) isClaimed(r addr.Range) bool {
	next, _ := rangeAt(p.claimed, r.Start)
	return next.Overlaps(r)
}

// merged sorts ranges and joins those that touch.
func merged(ranges []addr.Range) []addr.Range {
	slices.SortFunc(ranges, func(a, b addr.Range) int { return cmp.Compare(a.Start, b.Start) })
	joined := ranges[:0]
	for _, r := range ranges {
		if n := len(joined) - 1; n >= 0 && r.Start <= joined[n].End {
			joined[n].End = max(joined[n].End, r.End)
		} else if r.Size() > 0 {
			joined = append(joined, r)
		}
	}
	return joined
}

// without yields the fragments of r outside the holes, which are merged.
func without(r addr.Range, holes []addr.Range) func(yield func(addr.Range) bool) {
	return func(yield func(addr.Range) bool) {
		for rest := r; rest.Start < rest.End; {
			hole, _ := rangeAt(holes, rest.Start)
			if !hole.Overlaps(rest) {
				yield(rest)
				return
			}
			if rest.Start < hole.Start && !yield(addr.Range{Start: rest.Start, End: hole.Start}) {
				return
			}
			rest.Start = hole.End
		}
	}
}
