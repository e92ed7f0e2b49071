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
func (m *mover) appendLive(outRanges []addr.OutRange, r addr.Range) []addr.OutRange {
	if !m.isCode(r.Start) {
		return outRanges
	}
	return m.AppendOutput(outRanges, r)
}

// scope returns the output of a scope's ranges, reusing outRanges. The first
// starts where the first range is entered, which gdb takes for the entry.
func (m *mover) scope(outRanges []addr.OutRange, ranges []addr.Range) []addr.OutRange {
	outRanges = outRanges[:0]
	var entry addr.Out
	for _, r := range ranges {
		if len(outRanges) == 0 {
			entry = m.Entry(r.Start)
		}
		outRanges = m.appendLive(outRanges, r)
	}
	outRanges = addrmap.Coalesce(outRanges)
	i := slices.IndexFunc(outRanges, func(p addr.OutRange) bool { return p.Contains(entry) })
	if i < 0 {
		return outRanges
	}
	first := addr.OutRange{Start: entry, End: outRanges[i].End}
	outRanges[i].End = entry
	if outRanges[i].Size() == 0 {
		outRanges = slices.Delete(outRanges, i, i+1)
	}
	return slices.Insert(outRanges, 0, first)
}
