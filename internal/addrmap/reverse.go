package addrmap

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
)

// This file has the queries that lead from the output back to the input.

// FragmentsIn returns the fragments that start in r.
func (m *Map) FragmentsIn(r addr.OutRange) []Fragment {
	from := func(a addr.Out) int {
		return sort.Search(len(m.Fragments), func(i int) bool { return m.Fragments[i].Start >= a })
	}
	return m.Fragments[from(r.Start):from(r.End)]
}

// FragmentAt returns the fragment that holds an output address, or nil.
func (m *Map) FragmentAt(a addr.Out) *Fragment {
	i := sort.Search(len(m.Fragments), func(i int) bool { return m.Fragments[i].End > a })
	if i < len(m.Fragments) && m.Fragments[i].Start <= a {
		return &m.Fragments[i]
	}
	return nil
}

// Locate returns the fragment that holds an output address, and the position of
// the span in it that does. The fragment is nil if a is not in moved code.
func (m *Map) Locate(a addr.Out) (f *Fragment, span int) {
	f = m.FragmentAt(a)
	if f == nil {
		return nil, 0
	}
	return f, f.SpanIndex(a)
}

// SpanIndex returns the position of the span that holds a, which must lie in the fragment.
func (f *Fragment) SpanIndex(a addr.Out) int {
	return sort.Search(len(f.spans), func(i int) bool { return f.Start+addr.Out(f.spans[i].out) > a }) - 1
}

// Origin returns the input address that a, which lies in the span, stands for.
// Only copied code corresponds byte for byte; all of any other span stands for In.
func (s *Span) Origin(a addr.Out) addr.In {
	if s.Kind == Copied {
		return s.In + addr.In(a-s.Out)
	}
	return s.In
}

// EntryOrigin is the reverse of Entry: it returns where in the input control
// goes when it goes to a. Control passes through padding to the code behind it.
func (m *Map) EntryOrigin(a addr.Out) addr.In {
	f, i := m.Locate(a)
	if f == nil {
		return addr.In(a)
	}
	s := f.Span(i)
	for i+1 < f.SpanCount() && (s.Kind == Padding || s.OutSize == 0) {
		i++
		s = f.Span(i)
		a = s.Out
	}
	return s.Origin(a)
}

// IsForwarder reports whether a is the jump by which old code leads to its new copy.
func (m *Map) IsForwarder(a addr.In) bool {
	_, found := slices.BinarySearchFunc(m.Forwarders, a, func(r addr.Range, a addr.In) int { return cmp.Compare(r.Start, a) })
	return found
}

// Redirect says that control which went to In goes to Out now.
type Redirect struct {
	Out addr.Out
	In  addr.In
}

// Redirects are an excerpt of a map, by ascending Out. They are small enough
// for a profile file to carry, so that it can be read without the binary.
type Redirects []Redirect

// Redirects returns the excerpt for some branch targets of the input. Where
// several now share an address, it stands for the first of them.
func (m *Map) Redirects(targets iter.Seq[addr.In]) Redirects {
	var all Redirects
	for a := range targets {
		if now := m.Entry(a); now != a.Unmoved() {
			all = append(all, Redirect{now, a})
		} else if thunk, has := m.PublicThunks[a]; has {
			all = append(all, Redirect{thunk, a})
		}
	}
	slices.SortStableFunc(all, func(a, b Redirect) int { return cmp.Compare(a.Out, b.Out) })
	return slices.CompactFunc(all, func(a, b Redirect) bool { return a.Out == b.Out })
}

// Origin returns the input address of a branch target. One that is not listed did not move.
func (all Redirects) Origin(target addr.Out) addr.In {
	i, moved := slices.BinarySearchFunc(all, target, func(r Redirect, a addr.Out) int { return cmp.Compare(r.Out, a) })
	if moved {
		return all[i].In
	}
	return addr.In(target)
}
