package addrmap

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/gobolt/gobolt/internal/addr"
)

// RangeIndex says where ranges of the input are in the output. That takes the spans
// unpacked and in input order, which is several times the size of the Map. Debug information
// often covers only a little of the code, so each window of the input is unpacked when first asked for.
type RangeIndex struct {
	m       *Map
	windows []*window // those in which spans start, in order
	starts  addr.Index

	isOneInstruction func(addr.Range) bool
}

const windowSize = 64 << 10

// window is the spans with output that start in one aligned part of the input.
type window struct {
	start addr.In
	// sources are where they are in the map, and count is how many there are.
	sources []spanStretch
	count   int

	unpacking sync.Once
	spans     []Span // by input address
	index     addr.Index
}

// spanStretch is the spans of a fragment from first up to, but without, end.
type spanStretch struct{ fragment, first, end uint32 }

// IndexRanges prepares the map for range queries. isOneInstruction reports
// whether a range of the input is exactly one instruction.
func (m *Map) IndexRanges(isOneInstruction func(addr.Range) bool) *RangeIndex {
	byStart := map[addr.In]*window{}
	for i := range m.Fragments {
		f := &m.Fragments[i]
		if f.EntryThunk {
			continue
		}
		windowOf := func(span int) addr.In { return (f.Owner + addr.In(f.spans[span].in)) &^ (windowSize - 1) }
		for first := 0; first < len(f.spans); {
			start, end := windowOf(first), first+1
			for end < len(f.spans) && windowOf(end) == start {
				end++
			}
			w := byStart[start]
			if w == nil {
				w = &window{start: start}
				byStart[start] = w
			}
			w.sources = append(w.sources, spanStretch{uint32(i), uint32(first), uint32(end)})
			w.count += end - first
			first = end
		}
	}
	starts := slices.Sorted(maps.Keys(byStart))
	x := &RangeIndex{m: m, starts: addr.NewIndex(starts), isOneInstruction: isOneInstruction}
	for _, start := range starts {
		x.windows = append(x.windows, byStart[start])
	}
	return x
}

// unpacked returns the window at a position, with its spans.
func (x *RangeIndex) unpacked(i int) *window {
	w := x.windows[i]
	w.unpacking.Do(func() { w.unpack(x.m) })
	return w
}

func (w *window) unpack(m *Map) {
	type position struct{ fragment, span uint32 }
	starts := make([]addr.In, 0, w.count)
	positions := make([]position, 0, w.count)
	var s Span
	for _, source := range w.sources {
		for j := source.first; j < source.end; j++ {
			m.Fragments[source.fragment].Unpack(int(j), &s)
			if s.OutSize > 0 {
				starts = append(starts, s.In)
				positions = append(positions, position{source.fragment, j})
			}
		}
	}
	w.index = addr.NewIndex(starts)
	w.spans = make([]Span, len(starts))
	for rank := range w.spans {
		at := positions[w.index.Item(rank)]
		m.Fragments[at.fragment].Unpack(int(at.span), &w.spans[rank])
	}
}

// seek returns the window and the position in it of the span with input that starts before a
// and covers it, or else of the first that starts at or after a. That may be a window's end.
func (x *RangeIndex) seek(a addr.In) (window, position int) {
	if a == 0 || x.starts.Rank(a-1) < 0 {
		return 0, 0
	}
	window = x.starts.Rank(a - 1)
	position = x.unpacked(window).index.Rank(a-1) + 1
	for i := window; i >= 0; i-- {
		before := x.unpacked(i).spans
		if i == window {
			before = before[:position]
		}
		for j := len(before) - 1; j >= 0; j-- {
			switch s := &before[j]; {
			case s.InSize == 0:
			case s.InRange().End > a:
				return i, j
			default:
				return window, position
			}
		}
	}
	return window, position
}

// spansIn yields the spans that start in r, and those from the one on that covers its start.
func (x *RangeIndex) spansIn(r addr.Range) iter.Seq[*Span] {
	return func(yield func(*Span) bool) {
		first, position := x.seek(r.Start)
		for i := first; i < len(x.windows) && x.windows[i].start < r.End; i++ {
			spans := x.unpacked(i).spans[position:]
			for j := range spans {
				if spans[j].In >= r.End || !yield(&spans[j]) {
					return
				}
			}
			position = 0
		}
	}
}

// Touches reports whether any code in r moved or is gone.
func (x *RangeIndex) Touches(r addr.Range) bool {
	for range x.spansIn(r) {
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
	for s := range x.spansIn(r) {
		if s.InSize > 0 || s.In >= r.Start {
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
