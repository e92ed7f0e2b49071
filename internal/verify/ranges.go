package verify

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
)

// merged sorts ranges and joins those that touch.
func merged(ranges []addr.Range) []addr.Range {
	slices.SortFunc(ranges, func(a, b addr.Range) int { return cmp.Compare(a.Start, b.Start) })
	joined := ranges[:0]
	for _, r := range ranges {
		if n := len(joined) - 1; n >= 0 && r.Start <= joined[n].End {
			joined[n].End = max(joined[n].End, r.End)
		} else if r.Size() > 0 {
			joined = append(joined, r)
		}
	}
	return joined
}

// without yields the parts of r outside the holes, which are merged.
func without(r addr.Range, holes []addr.Range) iter.Seq[addr.Range] {
	return func(yield func(addr.Range) bool) {
		for rest := r; rest.Start < rest.End; {
			hole, _ := rangeAt(holes, rest.Start)
			if !hole.Overlaps(rest) {
				yield(rest)
				return
			}
			if rest.Start < hole.Start && !yield(addr.Range{Start: rest.Start, End: hole.Start}) {
				return
			}
			rest.Start = hole.End
		}
	}
}

// rangeAt finds a among ranges that are in order.
func rangeAt(ranges []addr.Range, a addr.In) (addr.Range, bool) {
	i := sort.Search(len(ranges), func(i int) bool { return ranges[i].End > a })
	if i == len(ranges) {
		return addr.Range{}, false
	}
	return ranges[i], ranges[i].Start <= a
}

// coverage is ranges that lie apart, in order.
type coverage []addr.Range

// at reports whether an address is covered, and for how many bytes that stays so.
func (c coverage) at(a addr.In) (covered bool, size uint64) {
	switch i := sort.Search(len(c), func(i int) bool { return c[i].End > a }); {
	case i == len(c):
		return false, math.MaxUint64
	case a < c[i].Start:
		return false, uint64(c[i].Start - a)
	default:
		return true, uint64(c[i].End - a)
	}
}
