package dwarf

import (
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
)

// mover adds to the address map what DWARF needs: it tells live code from
// discarded code, and orders a scope's ranges as debuggers expect.
type mover struct {
	*addrmap.Map
	*addrmap.RangeIndex
	code []addr.Range // the input's code sections, in order
}

func newMover(m *addrmap.Map, code []addr.Range, isOneInstruction func(addr.Range) bool) *mover {
	return &mover{m, m.IndexRanges(isOneInstruction), code}
}

// isCode is false for the addresses that linkers give to discarded code.
func (m *mover) isCode(a addr.In) bool {
	i := sort.Search(len(m.code), func(i int) bool { return m.code[i].End > a })
	return i < len(m.code) && m.code[i].Start <= a
}

// appendLive appends the output that stands for r, unless r is discarded code.
func (m *mover) appendLive(pieces []addr.OutRange, r addr.Range) []addr.OutRange {
	if !m.isCode(r.Start) {
		return pieces
	}
	return m.AppendOutput(pieces, r)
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
		pieces = m.appendLive(pieces, r)
	}
	pieces = addrmap.Coalesce(pieces)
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
