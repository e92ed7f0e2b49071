package convert

import (
	"cmp"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile"
)

// A branch that a rewritten file takes may have been a fall-through in its input, and the
// reverse. Profiles record both alike, so a run through moved code becomes one
// branch for each step from span to span, and the input's code is never needed.
// A span of copied code may hold many blocks, so the run also stays a run in each.

// backMapper leads from a rewritten file to its input. The map translates the
// addresses; this adds what only the instructions tell.
type backMapper struct {
	arch isa.Arch
	file *input.File
	m    *addrmap.Map
}

// mapBack returns a profile of the rewritten file as one of its input. What its runs
// cover of copied spans is returned apart, still at the new addresses.
func (b backMapper) mapBack(seen *profile.Profile) (back, copied *profile.Profile) {
	copied = new(profile.Profile)
	back = &profile.Profile{Events: seen.Events, Warnings: seen.Warnings}
	for _, s := range seen.Samples {
		back.Samples = append(back.Samples, profile.Sample{At: b.instruction(s.At), Count: s.Count})
	}
	for _, branch := range seen.Branches {
		if b.m.IsForwarder(branch.From) || b.islandTarget(branch.From) != 0 {
			continue
		}
		branch.To = cmp.Or(b.islandTarget(branch.To), branch.To)
		from, to := b.instruction(branch.From), b.target(branch.To)
		if entry := b.entry(branch); entry != 0 && entry != to { // the first block only jumped, and is gone
			back.AddBranch(profile.Branch{From: from, To: entry, Count: branch.Count, Mispredicted: branch.Mispredicted})
			from = entry
			branch.Mispredicted = 0
		}
		back.AddBranch(profile.Branch{From: from, To: to, Count: branch.Count, Mispredicted: branch.Mispredicted})
	}
	byFragment := map[*addrmap.Fragment][]profile.Run{}
	for _, run := range seen.Runs {
		if f := b.m.FragmentAt(run.Start.Unmoved()); f == nil {
			back.Runs = append(back.Runs, run)
		} else if run.Start <= run.Last && run.Last.Unmoved() < f.End {
			byFragment[f] = append(byFragment[f], run)
		}
	}
	for f, runs := range byFragment {
		b.addRuns(back, copied, f, runs)
	}
	return back, copied
}

// addRuns cuts the runs in one fragment at the ends of its spans.
func (b backMapper) addRuns(back, copied *profile.Profile, f *addrmap.Fragment, runs []profile.Run) {
	stops := b.stops(f)
	leaving := make([]uint64, f.SpanCount())
	for _, run := range runs {
		first, last := f.SpanIndex(run.Start.Unmoved()), f.SpanIndex(run.Last.Unmoved())
		if stops[first] != stops[last] {
			continue
		}
		for i := first; i <= last; i++ {
			if s := f.Span(i); s.Kind == addrmap.Copied {
				start := max(run.Start, addr.In(s.Out))
				end := min(run.Last, addr.In(s.OutRange().End-1))
				copied.Runs = append(copied.Runs, profile.Run{Start: start, Last: end, Count: run.Count})
			}
			if i < last {
				leaving[i] += run.Count
			}
		}
		// Many runs cover the same whole spans.
		copied.CompactIfGrown()
	}
	b.addSteps(back, copied, f, leaving)
}

// stops counts the spans before each one that control cannot fall out of. A run past
// one of them joins two branches that did not follow each other.
func (b backMapper) stops(f *addrmap.Fragment) []int32 {
	stops := make([]int32, f.SpanCount())
	for i := range f.SpanCount() - 1 {
		stops[i+1] = stops[i]
		if flow := b.lastFlow(f.Span(i)); flow.Ends() && flow != isa.Halt {
			stops[i+1]++
		}
	}
	return stops
}

func (b backMapper) lastFlow(s addrmap.Span) isa.Flow {
	code := b.code(s)
	if len(code) == 0 {
		return isa.Plain
	}
	var inst isa.Inst
	b.arch.Decode(code[isa.LastIn(b.arch, code):], 0, &inst)
	return inst.Flow
}

// islandTarget returns where the jump at a goes, if it is a branch island, and else 0.
func (b backMapper) islandTarget(a addr.In) addr.In {
	f, i := b.m.Locate(a.Unmoved())
	if f == nil {
		return 0
	}
	s, before := f.Span(i), f.Span(max(i-1, 0))
	// A block's own jump stands for the end of its body, or for its last byte.
	bodyEnd := before.InRange().End
	if before.OutSize == 0 {
		bodyEnd = before.In
	}
	if s.Kind != addrmap.Added || bodyEnd-s.In <= 1 {
		return 0
	}
	var inst isa.Inst
	b.arch.Decode(b.code(s), addr.In(s.Out), &inst)
	if inst.Flow != isa.Jump {
		return 0
	}
	return inst.Target
}

func (b backMapper) code(s addrmap.Span) []byte {
	return b.file.BytesAt(addr.In(s.Out), int(s.OutSize))
}

// instruction returns the input's instruction that the one at a does the work of.
func (b backMapper) instruction(a addr.In) addr.In {
	f, i := b.m.Locate(a.Unmoved())
	if f == nil {
		return a
	}
	if s := f.Span(i); s.Kind.HasInput() || b.islandTarget(a) != 0 {
		return s.Origin(a.Unmoved())
	}
	return b.exit(f, i)
}

// entry returns the input's entry of the moved function that a branch calls or comes to from elsewhere, or 0.
func (b backMapper) entry(branch profile.Branch) addr.In {
	f := b.m.FragmentAt(branch.To.Unmoved())
	if f == nil || f.Start != branch.To.Unmoved() || f.Index > 0 {
		return 0
	}
	if from := b.m.FragmentAt(branch.From.Unmoved()); from != nil && from.Owner == f.Owner {
		var inst isa.Inst
		b.arch.Decode(b.file.BytesAt(branch.From, int(from.End-branch.From.Unmoved())), 0, &inst)
		if inst.Flow != isa.Call && inst.Flow != isa.IndirectCall {
			return 0
		}
	}
	return f.Owner
}

// isRemadeCall tells a call that bypasses the PLT or the GOT.
func (b backMapper) isRemadeCall(s addrmap.Span) bool {
	return s.Kind == addrmap.Remade && (b.lastFlow(s) == isa.IndirectCall || b.lastFlow(s) == isa.Call)
}

// exit returns the last instruction of the input that has run when control leaves a span.
func (b backMapper) exit(f *addrmap.Fragment, i int) addr.In {
	if i > 0 && f.Span(i).Kind == addrmap.Added {
		if before := f.Span(i - 1); before.IsDeleted() {
			return before.In // the block's padding, which may be all of it
		}
	}
	for i > 0 && (!f.Span(i).Kind.HasInput() || f.Span(i).OutSize == 0) {
		i--
	}
	s := f.Span(i)
	if s.Kind != addrmap.Copied && !b.isRemadeCall(s) {
		return s.In
	}
	if i+1 < f.SpanCount() {
		if next := f.Span(i + 1); next.IsDeleted() && next.In == s.InRange().End {
			return next.In // a jump that is gone
		}
	}
	return s.In + addr.In(isa.LastIn(b.arch, b.code(s)))
}

// target returns the place in the input that control goes to when it goes to a.
func (b backMapper) target(a addr.In) addr.In { return b.m.EntryOrigin(a.Unmoved()) }

// addSteps adds the steps that runs take from one span of a fragment to the next.
// Those that stay within copied code become runs of copied.
func (b backMapper) addSteps(back, copied *profile.Profile, f *addrmap.Fragment, leaving []uint64) {
	for i, count := range leaving {
		s := f.Span(i)
		if count == 0 || s.OutSize == 0 || !s.Kind.HasInput() {
			continue
		}
		next := f.Span(f.SpanIndex(s.OutRange().End))
		switch {
		case next.Kind == addrmap.Added: // a jump, whose own branch gives the step
		case next.In == s.InRange().End && next.Kind != addrmap.Padding && (s.Kind == addrmap.Copied || b.isRemadeCall(s)):
			// Only the blocks tell whether this leaves one.
			copied.Runs = append(copied.Runs, profile.Run{Start: addr.In(next.Out - 1), Last: addr.In(next.Out), Count: count})
		default:
			back.AddBranch(profile.Branch{From: b.exit(f, i), To: b.target(addr.In(next.Out)), Count: count})
		}
	}
}
