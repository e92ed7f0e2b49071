package kernel

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/program"
)

// findSpace offers the large paddings of .text that user space cannot see. It
// ends each function's own padding at the next border of a range.
func findSpace(p *program.Draft, ranges []textRange, reserved addr.Range) {
	var borders []addr.In
	for _, r := range ranges {
		borders = append(borders, r.Start, r.End)
	}
	visible := visibleText(ranges)
	borders = append(borders, reserved.Start, reserved.End, visible.Start, visible.End)
	slices.Sort(borders)
	for _, frag := range p.Fragments {
		limit := frag.Limit
		first, _ := slices.BinarySearch(borders, frag.End)
		if limit-frag.End >= minSpace {
			frag.Limit = addr.AlignUp(frag.End, functionAlign)
		}
		if first < len(borders) {
			frag.Limit = min(frag.Limit, borders[first])
		}
		if frag.Section.Name != ".text" {
			continue
		}
		// The kernel names the last byte of its text, as _etext - 1.
		limit = max(frag.Limit, min(limit, frag.Section.End-1))
		for from := frag.Limit; limit-from >= minSpace; first++ {
			r := addr.Range{Start: from, End: limit}
			if first < len(borders) {
				r.End = max(from, min(limit, borders[first]))
			}
			inRange := slices.ContainsFunc(ranges, func(t textRange) bool { return t.Overlaps(r) })
			from = r.End
			if r.Size() >= minSpace && !inRange && !r.Overlaps(visible) && !r.Overlaps(reserved) {
				p.Space = append(p.Space, r)
			}
		}
	}
}

// visibleText returns the huge pages of the entry text, which are mapped for user space.
func visibleText(ranges []textRange) addr.Range {
	for _, r := range ranges {
		if r.name == "entry" {
			return addr.Range{Start: r.Start &^ (hugePage - 1), End: addr.AlignUp(r.End, hugePage)}
		}
	}
	return addr.Range{}
}
