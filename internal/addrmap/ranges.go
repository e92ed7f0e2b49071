package addrmap

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// RangeIndex says where ranges of the input are in the output. It holds every
// span unpacked, so it is apart from the Map and built only by who needs it.
type RangeIndex struct {
	m     *Map
	spans []Span // those with output, by input address
	index addr.Index

	isOneInstruction func(addr.Range) bool
}

// IndexRanges prepares the map for range queries. isOneInstruction reports
// whether a range of the input is exactly one instruction.
func (m *Map) IndexRanges(isOneInstruction func(addr.Range) bool) *RangeIndex {
	most := 0
	for i := range m.Fragments {
		most += m.Fragments[i].SpanCount()
	}
	type position struct{ fragment, span uint32 }
	starts := make([]addr.In, 0, most)
	positions := make([]position, 0, most)
	for i := range m.Fragments {
		f := &m.Fragments[i]
		if f.EntryThunk {
			continue
		}
		for j := range f.SpanCount() {
			if s := f.Span(j); s.OutSize > 0 {
				starts = append(starts, s.In)
				positions = append(positions, position{uint32(i), uint32(j)})
			}
		}
	}
	x := &RangeIndex{m: m, spans: make([]Span, len(starts)), index: addr.NewIndex(starts), isOneInstruction: isOneInstruction}
	for rank := range x.spans {
		at := positions[x.index.Item(rank)]
		x.spans[rank] = m.Fragments[at.fragment].Span(int(at.span))
	}
	return x
}

// spansFrom returns the spans that start at or after a, and the one before them that covers a.
func (x *RangeIndex) spansFrom(a addr.In) []Span {
	if a == 0 {
		return x.spans
	}
	first := x.index.Rank(a-1) + 1
	for i := first - 1; i >= 0; i-- {
		if s := &x.spans[i]; s.InSize > 0 {
			if s.InRange().End > a {
				first = i
			}
			break
		}
	}
	return x.spans[first:]
}

// Touches reports whether any code in r moved or is gone.
func (x *RangeIndex) Touches(r addr.Range) bool {
	if spans := x.spansFrom(r.Start); len(spans) > 0 && spans[0].In < r.End {
		return true
	}
	gone := x.m.VacatedFrom(r.Start)
	return len(gone) > 0 && gone[0].Start < r.End
}

// AppendOutput appends all the output that stands for r, in no order: its new
// copy, the code that was added within it, and its old code where that stays.
func (x *RangeIndex) AppendOutput(ranges []addr.OutRange, r addr.Range) []addr.OutRange {
	if r.End <= r.Start {
		return ranges
	}
	add := func(next addr.OutRange) {
		if n := len(ranges) - 1; n >= 0 && ranges[n].End == next.Start {
			ranges[n].End = next.End
		} else if next.Start < next.End {
			ranges = append(ranges, next)
		}
	}
	spans := x.spansFrom(r.Start)
	for i := 0; i < len(spans) && spans[i].In < r.End; i++ {
		if s := &spans[i]; s.InSize > 0 || s.In >= r.Start {
			add(addr.OutRange{Start: x.boundary(s, r.Start), End: x.boundary(s, r.End)})
		}
	}
	for _, gone := range x.m.VacatedFrom(r.Start) {
		if gone.Start >= r.End {
			break
		}
		if r.Start < gone.Start {
			add(addr.Range{Start: r.Start, End: gone.Start}.Unmoved())
		}
		r.Start = gone.End
	}
	if r.Start < r.End {
		add(r.Unmoved())
	}
	return ranges
}

// boundary returns the place in a span's output that divides the input before a from the rest.
func (x *RangeIndex) boundary(s *Span, a addr.In) addr.Out {
	in, out := s.InRange(), s.OutRange()
	switch {
	case a <= in.Start:
		return out.Start
	case a >= in.End:
		return out.End
	case s.Kind == Copied:
		return s.exact(a)
	case a == in.End-1 && x.isOneInstruction(in):
		// GCC describes the state during a call at the call's last byte.
		return out.End - 1
	}
	return out.End
}

// Coalesce sorts ranges in place, and joins those that touch or overlap.
func Coalesce(ranges []addr.OutRange) []addr.OutRange {
	if len(ranges) < 2 {
		return ranges
	}
	slices.SortFunc(ranges, func(a, b addr.OutRange) int { return cmp.Compare(a.Start, b.Start) })
	result := ranges[:1]
	for _, r := range ranges[1:] {
		if last := &result[len(result)-1]; r.Start <= last.End {
			last.End = max(last.End, r.End)
		} else {
			result = append(result, r)
		}
	}
	return result
}
