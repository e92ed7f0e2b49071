// Package addrmap is the finished map from input addresses to output
// addresses. It is all that the tables and the profile readers know about the new layout.
//
// The output's moved code is a list of fragments, and each is a list of spans.
// Map answers for one input address (Exact, Entry, End, Pointer, Transfer) and for
// one output address (Locate, EntryOrigin). RangeIndex answers for a range of
// the input, and Carry moves a whole table of ranges.
package addrmap

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// Map says where all code went. Addresses that it does not know stay as they are.
type Map struct {
	// Fragments are in output order.
	Fragments []Fragment
	// Vacated are the ranges, in order, whose old code is gone.
	Vacated []addr.Range
	// Forwarders are the ranges, in order, where old code that stays now jumps to its new copy.
	Forwarders []addr.Range
	// Identities are the moved places whose old address is still the one that pointers hold.
	Identities map[addr.In]bool
	// EntryThunks are where direct calls and jumps to some functions go first, and PublicThunks what stands for their addresses.
	EntryThunks, PublicThunks map[addr.In]addr.Out
	// TableCopies are the jump tables of which moved code has copies, by output address.
	TableCopies []TableCopy

	runs  []run
	index addr.Index
}

// TableCopy is a copy of read-only data whose entries lead to moved code.
type TableCopy struct {
	addr.Range
	// Base is what its entries are added to, or 0 if they are addresses.
	Base addr.In
	// Entry is set for a compact jump table, whose copy has wide entries. Other distances have 32 bits.
	Entry isa.Entry
	Out   addr.Out
}

// run is adjacent spans of a fragment that cover a stretch of the input in
// order. Its first span has input; some later ones may have none.
type run struct{ fragment, first, end uint32 }

// New returns a map in which the fragments moved.
func New(fragments []Fragment) *Map {
	m := &Map{Fragments: fragments, Identities: map[addr.In]bool{}, EntryThunks: map[addr.In]addr.Out{}, PublicThunks: map[addr.In]addr.Out{}}
	slices.SortFunc(m.Fragments, func(a, b Fragment) int { return cmp.Compare(a.Start, b.Start) })
	count := countRuns(fragments)
	m.runs = make([]run, 0, count)
	starts := make([]addr.In, 0, count)
	for i := range fragments {
		f := &fragments[i]
		next := int64(math.MinInt64)
		for j := range f.spans {
			s := &f.spans[j]
			if s.inSize == 0 {
				continue
			}
			if int64(s.in) != next {
				m.runs = append(m.runs, run{uint32(i), uint32(j), 0})
				starts = append(starts, f.Owner+addr.In(s.in))
			}
			m.runs[len(m.runs)-1].end = uint32(j + 1)
			next = int64(s.in) + int64(s.inSize)
		}
	}
	m.index = addr.NewIndex(starts)
	return m
}

func countRuns(fragments []Fragment) (count int) {
	for i := range fragments {
		next := int64(math.MinInt64)
		for j := range fragments[i].spans {
			s := &fragments[i].spans[j]
			if s.inSize == 0 {
				continue
			}
			if int64(s.in) != next {
				count++
			}
			next = int64(s.in) + int64(s.inSize)
		}
	}
	return count
}

// SpanAt returns the span that covers an input address, if that moved.
func (m *Map) SpanAt(a addr.In) (s Span, moved bool) {
	moved = m.find(a, &s)
	return s, moved
}

// find is SpanAt without a copy of the span.
func (m *Map) find(a addr.In, s *Span) bool {
	rank := m.index.Rank(a)
	if rank < 0 {
		return false
	}
	r := m.runs[m.index.Item(rank)]
	f := &m.Fragments[r.fragment]
	offset := int64(a - f.Owner)
	// A span without input is searched as if it were the last one before it that has some.
	covering := func(i uint32) uint32 {
		for f.spans[i].inSize == 0 {
			i--
		}
		return i
	}
	low, high := r.first, r.end
	if first := &f.spans[low]; offset < int64(first.in)+int64(first.inSize) {
		high = low + 1
	}
	for high-low > 1 {
		if middle := (low + high) / 2; int64(f.spans[covering(middle)].in) <= offset {
			low = middle
		} else {
			high = middle
		}
	}
	f.Unpack(int(covering(low)), s)
	return a-s.In < addr.In(s.InSize)
}

// Moved reports whether the code at a has a new copy.
func (m *Map) Moved(a addr.In) bool {
	return m.find(a, new(Span))
}

// Exact returns where the byte at a is now.
func (m *Map) Exact(a addr.In) addr.Out {
	var s Span
	if m.find(a, &s) {
		return s.exact(a)
	}
	return a.Unmoved()
}

func (s *Span) exact(a addr.In) addr.Out {
	if s.Kind == Copied {
		return s.Out + addr.Out(a-s.In)
	}
	return s.Out
}

// Entry returns where control that went to a must go now.
func (m *Map) Entry(a addr.In) addr.Out {
	var s Span
	switch {
	case !m.find(a, &s):
		return a.Unmoved()
	case a == s.In:
		return s.Out - addr.Out(s.Lead)
	default:
		return s.exact(a)
	}
}

// Pointer returns the new value of a pointer to a. A function has one address
// for the whole process, which is the old one unless all pointers to it are rewritten.
func (m *Map) Pointer(a addr.In) addr.Out {
	if m.Identities[a] {
		return a.Unmoved()
	}
	if thunk, has := m.PublicThunks[a]; has {
		return thunk
	}
	return m.Entry(a)
}

// Transfer returns where a direct call or jump to a goes now.
func (m *Map) Transfer(a addr.In) addr.Out {
	if thunk, has := m.EntryThunks[a]; has {
		return thunk
	}
	return m.Entry(a)
}

// End returns where the code that ended at a ends now. For a call, that is its return address.
func (m *Map) End(a addr.In) addr.Out {
	var s Span
	switch {
	case !m.find(a-1, &s):
		return a.Unmoved()
	case s.Kind == Copied:
		return s.exact(a)
	}
	return s.OutRange().End
}

// IsVacated reports whether the old code at a is gone.
func (m *Map) IsVacated(a addr.In) bool {
	gone := m.VacatedFrom(a)
	return len(gone) > 0 && gone[0].Start <= a
}

// VacatedFrom returns the vacated ranges that end after a.
func (m *Map) VacatedFrom(a addr.In) []addr.Range {
	return m.Vacated[sort.Search(len(m.Vacated), func(i int) bool { return m.Vacated[i].End > a }):]
}

// IsOldCodeGone reports whether a field of the input's code has been vacated, or written over by a forwarder.
func (m *Map) IsOldCodeGone(field addr.Range) bool {
	i := sort.Search(len(m.Forwarders), func(i int) bool { return m.Forwarders[i].End > field.Start })
	return m.IsVacated(field.Start) || i < len(m.Forwarders) && m.Forwarders[i].Overlaps(field)
}
