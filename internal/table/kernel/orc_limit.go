package kernel

import (
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// Without its gaps, the code is one sequence of rules, and needs a row for each
// change in it. Whatever lies on either side, a stretch with n changes inside
//
//   - adds at most n+2 changes where it is put in;
//   - takes at least n with it when it goes, or n-1 if its two ends differ;
//   - in the place of another, adds one for each end that differs from the other's.
//
// So the costs of functions add up, in any order and at any addresses.

const orcCure = "keep the kernel's relocations, so that the table can grow"

// orcShape sums up a stretch of rules.
type orcShape struct {
	first, last orcRule
	runs        int
}

func (s *orcShape) add(rule orcRule) {
	if s.runs == 0 {
		s.first = rule
	}
	if s.runs == 0 || rule != s.last {
		s.last = rule
		s.runs++
	}
}

func orcChange(a, b orcRule) int {
	if a == b {
		return 0
	}
	return 1
}

func (s orcShape) costToInsert() int { return s.runs + 1 }

func (s orcShape) gainToRemove() int { return max(0, s.runs-1-orcChange(s.first, s.last)) }

func (s orcShape) costToReplace(old orcShape) int {
	if s.runs == 0 || old.runs == 0 {
		return s.costToInsert()
	}
	return s.runs - old.runs + orcChange(s.first, old.first) + orcChange(s.last, old.last)
}

func (f *orcFinder) shapeOf(r addr.Range) (shape orcShape) {
	for at := r.Start; at < r.End; {
		row, until := f.rowAt(at)
		at = until
		if !row.gap {
			shape.add(row.rule)
		}
	}
	return shape
}

// Limit implements table.Limited.
func (t *orcTable) Limit(*program.Program) table.Limit {
	limit := table.Limit{Room: math.MaxInt, What: "ORC rows", Cure: orcCure}
	if !t.movable && len(t.rows) > 0 {
		all := orcFinder{rows: t.rows}
		limit.Room = t.capacity() - all.shapeOf(addr.Range{Start: t.rows[0].at, End: math.MaxUint64}).runs
	}
	return limit
}

// Cost implements table.Limited.
func (t *orcTable) Cost(p *program.Program, f *program.Function, fragments []*addrmap.Fragment) (cost int) {
	if t.movable || len(t.rows) == 0 {
		return 0
	}
	finder := orcFinder{rows: t.rows}
	gone := f.Fragments
	for _, fragment := range fragments {
		var shape orcShape
		finder.carry(fragment, func(_ addr.Out, rule orcRule) { shape.add(rule) })
		if p.FixedEntries && fragment.Index == 0 && !fragment.EntryThunk && len(gone) == len(f.Fragments) {
			cost += shape.costToReplace(finder.shapeOf(gone[0].Room()))
			gone = gone[1:]
		} else {
			cost += shape.costToInsert()
		}
	}
	for _, frag := range gone {
		cost -= finder.shapeOf(frag.Room()).gainToRemove()
	}
	if prefix := p.Prefix(f); prefix != nil && !p.FixedEntries {
		// It stays right before the entry, so one of its two borders is known.
		shape := finder.shapeOf(addr.Range{Start: prefix.Start, End: f.Fragments[0].Start + 1})
		cost += shape.runs - 1
	}
	return cost
}
