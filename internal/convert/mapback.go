package convert

import (
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/trace"
)

// A branch that a rewritten file takes may have been a fall-through in its input, and the
// reverse. Profiles record both alike, so a run through moved code becomes one
// branch for each step from span to span, and the input's code is never needed.

// backMapper leads from a rewritten file to its input.
type backMapper struct {
	arch isa.Arch
	file *elffile.File
	m    *addrmap.Map
}

// mapBack returns a trace of a rewritten file as one of its input.
func mapBack(t *trace.Trace, arch isa.Arch, file *elffile.File, m *addrmap.Map) *trace.Trace {
	b, back := backMapper{arch, file, m}, trace.New()
	back.Events, back.Warnings = t.Events, t.Warnings
	for at, count := range t.Samples {
		back.Samples[b.instruction(at)] += count
	}
	for branch, taken := range t.Branches {
		if !b.isForwarder(branch.From) {
			addBranch(back, b.instruction(branch.From), b.target(branch.To), taken)
		}
	}
	changes := map[*addrmap.Fragment][]uint64{} // of how many runs leave each span
	for run, count := range t.Runs {
		switch f := m.FragmentAt(run.Start.Unmoved()); {
		case f == nil:
			back.Runs[run] += count
		case !f.Whole && run.Start <= run.Last && run.Last.Unmoved() < f.End:
			if changes[f] == nil {
				changes[f] = make([]uint64, f.SpanCount())
			}
			changes[f][spanAt(f, run.Start)] += count
			changes[f][spanAt(f, run.Last)] -= count
		}
	}
	for f, change := range changes {
		b.addSteps(back, f, change)
	}
	return back
}

func spanAt(f *addrmap.Fragment, a addr.In) int {
	return sort.Search(f.SpanCount(), func(i int) bool { return f.Span(i).Out > a.Unmoved() }) - 1
}

func (b backMapper) isForwarder(a addr.In) bool {
	_, found := slices.BinarySearchFunc(b.m.Forwarders, a, func(r addr.Range, a addr.In) int { return int(int64(r.Start - a)) })
	return found
}

func (b backMapper) code(s addrmap.Span) []byte {
	return b.file.BytesAt(addr.In(s.Out), int(s.OutSize))
}

// instruction returns the input's instruction that the one at a does the work of.
func (b backMapper) instruction(a addr.In) addr.In {
	f := b.m.FragmentAt(a.Unmoved())
	if f == nil {
		return a
	}
	i := spanAt(f, a)
	if s := f.Span(i); s.Kind == addrmap.Copied {
		return s.In + addr.In(a.Unmoved()-s.Out)
	}
	return b.exit(f, i)
}

// exit returns the last instruction of the input that has run when control leaves a span.
func (b backMapper) exit(f *addrmap.Fragment, i int) addr.In {
	for i > 0 && (f.Span(i).Kind >= addrmap.Added || f.Span(i).OutSize == 0) {
		i--
	}
	s := f.Span(i)
	if s.Kind != addrmap.Copied {
		return s.In
	}
	if i+1 < f.SpanCount() {
		if next := f.Span(i + 1); next.Kind == addrmap.Remade && next.OutSize == 0 && next.In == s.InRange().End {
			return next.In // a jump that is gone
		}
	}
	return s.In + addr.In(isa.LastIn(b.arch, b.code(s)))
}

// target returns the place in the input that control goes to when it goes to a.
func (b backMapper) target(a addr.In) addr.In {
	f := b.m.FragmentAt(a.Unmoved())
	if f == nil {
		return a
	}
	i := spanAt(f, a)
	for i+1 < f.SpanCount() && (f.Span(i).Kind == addrmap.Padding || f.Span(i).OutSize == 0) {
		i++
		a = addr.In(f.Span(i).Out)
	}
	s := f.Span(i)
	if s.Kind == addrmap.Copied {
		return s.In + addr.In(a.Unmoved()-s.Out)
	}
	return s.In
}

// addSteps adds the steps that runs take from one span of a fragment to the next.
func (b backMapper) addSteps(back *trace.Trace, f *addrmap.Fragment, change []uint64) {
	var count uint64
	for i := range f.SpanCount() - 1 {
		s := f.Span(i)
		if count += change[i]; count == 0 || s.OutSize == 0 || s.Kind >= addrmap.Added {
			continue
		}
		next := f.Span(spanAt(f, addr.In(s.OutRange().End)))
		// The jump that follows a block's body, and a call within one, are no steps of their own.
		staysInBlock := next.In == s.InRange().End && (s.Kind == addrmap.Copied && next.Kind == addrmap.Remade || b.isCall(s))
		if next.Kind != addrmap.Added && !staysInBlock {
			addBranch(back, b.exit(f, i), b.target(addr.In(next.Out)), trace.Taken{Count: count})
		}
	}
}

func (b backMapper) isCall(s addrmap.Span) bool {
	var inst isa.Inst
	b.arch.Decode(b.code(s), 0, &inst)
	return s.Kind == addrmap.Remade && inst.Flow == isa.IndirectCall
}
