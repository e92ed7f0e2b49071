package dwarf

import (
	"cmp"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
)

// mover says where ranges of the input's code are in the output.
type mover struct {
	*addrmap.Map
	code []addr.Range
	// isOneInstruction reports whether a range of the input is exactly that.
	isOneInstruction func(addr.Range) bool

	spans []addrmap.Span // by input address
	index addr.Index
}

func newMover(m *addrmap.Map, code []addr.Range, isOneInstruction func(addr.Range) bool) *mover {
	most := 0
	for i := range m.Fragments {
		most += m.Fragments[i].SpanCount()
	}
	starts, places := make([]addr.In, 0, most), make([][2]uint32, 0, most)
	for i := range m.Fragments {
		var j uint32
		for s := range m.Fragments[i].Spans {
			if !m.Fragments[i].EntryThunk && s.OutSize > 0 {
				starts = append(starts, s.In)
				places = append(places, [2]uint32{uint32(i), j})
			}
			j++
		}
	}
	mv := &mover{Map: m, code: code, isOneInstruction: isOneInstruction, index: addr.NewIndex(starts), spans: make([]addrmap.Span, len(starts))}
	for rank := range mv.spans {
		place := places[mv.index.Item(rank)]
		mv.spans[rank] = m.Fragments[place[0]].Span(int(place[1]))
	}
	return mv
}

// isCode is false for the addresses that linkers give to discarded code.
func (m *mover) isCode(a addr.In) bool {
	i := sort.Search(len(m.code), func(i int) bool { return m.code[i].End > a })
	return i < len(m.code) && m.code[i].Start <= a
}

// from returns the spans that start at or after a, and the one before them that covers a.
func (m *mover) from(a addr.In) []addrmap.Span {
	first := m.index.Rank(a-1) + 1
	if a == 0 {
		first = 0
	}
	for i := first - 1; i >= 0; i-- {
		if s := &m.spans[i]; s.InSize > 0 {
			if s.InRange().End > a {
				first = i
			}
			break
		}
	}
	return m.spans[first:]
}

func (m *mover) vacatedFrom(a addr.In) []addr.Range {
	return m.Vacated[sort.Search(len(m.Vacated), func(i int) bool { return m.Vacated[i].End > a }):]
}

// touches reports whether any code in r moved.
func (m *mover) touches(r addr.Range) bool {
	spans, gone := m.from(r.Start), m.vacatedFrom(r.Start)
	return len(spans) > 0 && spans[0].In < r.End || len(gone) > 0 && gone[0].Start < r.End
}

// appendPieces appends all the output that stands for r, old copies too, in no order.
func (m *mover) appendPieces(pieces []addr.OutRange, r addr.Range) []addr.OutRange {
	if r.End <= r.Start || !m.isCode(r.Start) {
		return pieces
	}
	add := func(piece addr.OutRange) {
		if n := len(pieces) - 1; n >= 0 && pieces[n].End == piece.Start {
			pieces[n].End = piece.End
		} else if piece.Start < piece.End {
			pieces = append(pieces, piece)
		}
	}
	spans := m.from(r.Start)
	for i := 0; i < len(spans) && spans[i].In < r.End; i++ {
		if s := &spans[i]; s.InSize > 0 || s.In >= r.Start {
			add(addr.OutRange{Start: m.boundary(s, r.Start), End: m.boundary(s, r.End)})
		}
	}
	for _, gone := range m.vacatedFrom(r.Start) {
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
	return pieces
}

// boundary returns the place in a span's output that parts the input before a from the rest.
func (m *mover) boundary(s *addrmap.Span, a addr.In) addr.Out {
	in, out := s.InRange(), s.OutRange()
	switch {
	case a <= in.Start:
		return out.Start
	case a >= in.End:
		return out.End
	case s.Kind == addrmap.Copied:
		return out.Start + addr.Out(a-in.Start)
	case a == in.End-1 && m.isOneInstruction(in):
		// GCC describes the state during a call at the call's last byte.
		return out.End - 1
	}
	return out.End
}

// returnAddress returns where the call that ended at a ends now.
func (m *mover) returnAddress(a addr.In) addr.Out {
	s, moved := m.SpanAt(a - 1)
	switch {
	case !moved:
		return a.Unmoved()
	case s.Kind == addrmap.Copied:
		return s.Out + addr.Out(a-s.In)
	}
	return s.OutRange().End
}

// joined sorts pieces and joins those that touch.
func joined(pieces []addr.OutRange) []addr.OutRange {
	if len(pieces) < 2 {
		return pieces
	}
	slices.SortFunc(pieces, func(a, b addr.OutRange) int { return cmp.Compare(a.Start, b.Start) })
	result := pieces[:1]
	for _, p := range pieces[1:] {
		if last := &result[len(result)-1]; p.Start <= last.End {
			last.End = max(last.End, p.End)
		} else {
			result = append(result, p)
		}
	}
	return result
}

// scope returns the output of a scope's ranges, reusing pieces. The first
// starts where the first range is entered, which gdb takes for the entry.
func (m *mover) scope(pieces []addr.OutRange, ranges []addr.Range) []addr.OutRange {
	pieces = pieces[:0]
	var entry addr.Out
	for _, r := range ranges {
		if len(pieces) == 0 {
			entry = m.Entry(r.Start)
		}
		pieces = m.appendPieces(pieces, r)
	}
	pieces = joined(pieces)
	i := slices.IndexFunc(pieces, func(p addr.OutRange) bool { return p.Contains(entry) })
	if i < 0 {
		return pieces
	}
	first := addr.OutRange{Start: entry, End: pieces[i].End}
	pieces[i].End = entry
	if pieces[i].Size() == 0 {
		pieces = slices.Delete(pieces, i, i+1)
	}
	return slices.Insert(pieces, 0, first)
}
