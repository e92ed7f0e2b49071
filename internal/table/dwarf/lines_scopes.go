package dwarf

import (
	"cmp"
	"debug/dwarf"
	"math"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
)

// scopeRange is input code of a function, an inlined call, or a lexical block that declares something.
type scopeRange struct {
	addr.Range
	id, depth uint32
}

// scopeRecorder gathers a unit's scopes while its entries are read.
type scopeRecorder struct {
	ranges []scopeRange
	open   []openEntry
}

// openEntry is an entry whose children are being read.
type openEntry struct {
	first, end int // its own ranges
	// isBare says that it is a lexical block that has declared nothing yet. gdb makes no scope of one.
	isBare bool
}

// enter takes an entry, by its offset, and the code that it covers.
func (r *scopeRecorder) enter(a *abbreviation, offset uint64, code []addr.Range) {
	first := len(r.ranges)
	switch a.tag {
	case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine, dwarf.TagLexDwarfBlock:
		for _, one := range code {
			r.ranges = append(r.ranges, scopeRange{one, uint32(offset), uint32(len(r.open))})
		}
	case dwarf.TagCallSite, tagGNUCallSite:
	default:
		if len(r.open) > 0 {
			r.open[len(r.open)-1].isBare = false
		}
	}
	r.open = append(r.open, openEntry{first, len(r.ranges), a.tag == dwarf.TagLexDwarfBlock && a.formOf(dwarf.AttrAbstractOrigin) == 0})
	if a.hasChildren == 0 {
		r.leave()
	}
}

// leave takes the end of an entry's children.
func (r *scopeRecorder) leave() {
	if n := len(r.open) - 1; n >= 0 {
		if e := r.open[n]; e.isBare {
			clear(r.ranges[e.first:e.end])
		}
		r.open = r.open[:n]
	}
}

// take returns what was gathered, and starts anew.
func (r *scopeRecorder) take() []scopeRange {
	ranges := slices.Clone(r.ranges)
	r.ranges, r.open = r.ranges[:0], r.open[:0]
	return ranges
}

// lineUsers is what a line table needs to know of the units that use it.
type lineUsers struct {
	scopes []scopeRange
	isGo   bool
}

// usersByTable goes by the old offset of each line table.
func usersByTable(jobs []*job) map[uint64]lineUsers {
	all := map[uint64]lineUsers{}
	for _, j := range jobs {
		for i, ranges := range j.scopes {
			r := &j.roots[i]
			if !r.lines.present() {
				continue
			}
			if others := all[r.lines.value].scopes; others != nil {
				ranges = append(others, ranges...)
			}
			all[r.lines.value] = lineUsers{ranges, r.isGo}
		}
		j.scopes = nil
	}
	return all
}

// scopeMap says, in order, where the innermost scope changes.
type scopeMap []scopeChange

type scopeChange struct {
	at addr.In
	id uint32 // 0 is none
}

// fill makes the map anew. It sorts ranges.
func (m *scopeMap) fill(ranges []scopeRange) {
	slices.SortFunc(ranges, func(a, b scopeRange) int {
		if a.Start != b.Start {
			return cmp.Compare(a.Start, b.Start)
		}
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.id, b.id))
	})
	*m = (*m)[:0]
	around := []scopeRange{{Range: addr.Range{End: math.MaxUint64}}}
	closeUntil := func(a addr.In) {
		for len(around) > 1 && around[len(around)-1].End <= a {
			inner, outer := around[len(around)-1], around[len(around)-2]
			lastChange := (*m)[len(*m)-1].at
			*m = append(*m, scopeChange{max(inner.End, lastChange), outer.id})
			around = around[:len(around)-1]
		}
	}
	for _, r := range ranges {
		if r.Start != 0 && r.Start < r.End {
			closeUntil(r.Start)
			*m = append(*m, scopeChange{r.Start, r.id})
			around = append(around, r)
		}
	}
	closeUntil(math.MaxUint64)
}

// at returns the innermost scope at an address, if there is one.
func (m scopeMap) at(a addr.In) (id uint32, found bool) {
	if next := sort.Search(len(m), func(i int) bool { return m[i].at > a }); next > 0 {
		id = m[next-1].id
	}
	return id, id != 0
}
