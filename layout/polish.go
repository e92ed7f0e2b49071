package layout

import "slices"

// Greedy merging takes one heavy fall-through even where two lighter ones would
// earn more. Polishing looks for such cases with the one 3-opt move that
// reverses nothing: cut the order in three places and swap the two middle
// pieces. An arc that might fall through but does not fixes two of the cuts.
// The third is taken where it makes another fall-through, or close by. Bonds
// alone rule out most moves; the rest are scored exactly, and made if they gain.

const (
	polishRounds       = 4
	polishEffortPerArc = 200
	nearbyCuts         = 4
	maxSwapRuns        = 512
)

type polisher struct {
	*runGraph
	order    []int32
	position []int32   // of each run in order
	start    []int64   // of each position, and of the end
	bonds    []float64 // of each position with the one before it
	effort   int64
}

// A swap exchanges the positions [lo, mid) with [mid, hi).
type swap struct{ lo, mid, hi int32 }

// polish improves an order of all runs in place. The first stays first.
func polish(g *runGraph, order []int32) {
	n := len(order)
	p := polisher{g, order, g.mem.int32s.take(n), g.mem.int64s.take(n + 1), g.mem.floats.take(n + 1), polishEffortPerArc * int64(len(g.arcs))}
	p.refresh(0, int32(n))
	for range polishRounds {
		improved := false
		for i := range g.arcs {
			if p.effort > 0 && p.tryFallThrough(&g.arcs[i]) {
				improved = true
			}
		}
		if !improved {
			return
		}
	}
}

// refresh recomputes what is known of the positions [lo, hi).
func (p *polisher) refresh(lo, hi int32) {
	for i := lo; i < hi; i++ {
		p.position[p.order[i]] = i
		p.start[i+1] = p.start[i] + p.runs[p.order[i]].size
		p.bonds[i] = p.bondOfCuts(i, i)
	}
	p.bonds[hi] = p.bondOfCuts(hi, hi)
}

// bondOfCuts returns the bond of what ends at cut left with what starts at cut right.
func (p *polisher) bondOfCuts(left, right int32) float64 {
	if left == 0 || int(right) == len(p.order) {
		return 0
	}
	from, to := p.order[left-1], p.order[right]
	p.effort -= int64(min(len(p.arcsOf(from)), len(p.arcsOf(to))))
	return p.bond(from, to)
}

// tryFallThrough makes the arc fall through if it finds a swap that gains by it.
func (p *polisher) tryFallThrough(a *arc) bool {
	after, before := p.position[a.from]+1, p.position[a.to]
	if after == before || before == 0 || p.fallBonus(a) == 0 || a.fall < min(p.bonds[after], p.bonds[before]) {
		return false
	}
	// The arc's nearness is credited in full, as a margin for what bonds leave out.
	credit := a.fall - p.bonds[after] - p.bonds[before]
	var best swap
	bestGain := float64(a.fall * minGain)
	try := func(third int32) {
		s, ok := p.swapFor(after, before, third)
		if !ok || p.effort <= 0 || credit+p.bondOfCuts(before, third)+p.bondOfCuts(third, after) <= p.bonds[third] {
			return
		}
		if gain := p.gain(s); gain > bestGain {
			best, bestGain = s, gain
		}
	}
	p.thirdCuts(after, before, credit > 0, try)
	if best == (swap{}) {
		return false
	}
	slices.Reverse(p.order[best.lo:best.mid])
	slices.Reverse(p.order[best.mid:best.hi])
	slices.Reverse(p.order[best.lo:best.hi])
	p.refresh(best.lo, best.hi)
	return true
}

// thirdCuts offers the cuts that give a new neighbour to a run that loses one
// and, if the other two cuts gain by themselves, some that may cost little.
func (p *polisher) thirdCuts(after, before int32, gaining bool, try func(cut int32)) {
	end := int32(len(p.order))
	left := p.order[before-1]
	for _, i := range p.arcsOf(left) {
		p.effort--
		if a := &p.arcs[i]; a.from == left {
			try(p.position[a.to])
		}
	}
	if after < end {
		right := p.order[after]
		for _, i := range p.arcsOf(right) {
			p.effort--
			if a := &p.arcs[i]; a.to == right {
				try(p.position[a.from] + 1)
			}
		}
	}
	if gaining {
		for d := int32(1); d <= nearbyCuts; d++ {
			try(before + d)
			try(after - d)
		}
		try(end)
	}
}

// swapFor returns the swap at three cuts that brings the first two together.
func (p *polisher) swapFor(after, before, third int32) (s swap, ok bool) {
	switch {
	case before < after:
		s = swap{before, third, after}
	case third < after:
		s = swap{third, after, before}
	default:
		s = swap{after, before, third}
	}
	return s, 0 < s.lo && s.lo < s.mid && s.mid < s.hi && int(s.hi) <= len(p.order) && s.hi-s.lo <= maxSwapRuns
}

// gain returns the exact change in score from a swap.
func (p *polisher) gain(s swap) float64 {
	forward, backward := p.start[s.hi]-p.start[s.mid], p.start[s.lo]-p.start[s.mid]
	shift := func(position int32) int64 {
		switch {
		case position < s.lo || position >= s.hi:
			return 0
		case position < s.mid:
			return forward
		}
		return backward
	}
	var gain float64
	for _, r := range p.order[s.lo:s.hi] {
		arcs := p.arcsOf(r)
		p.effort -= 1 + int64(len(arcs))
		for _, i := range arcs {
			a := &p.arcs[i]
			from, to := p.position[a.from], p.position[a.to]
			fromShift, toShift := shift(from), shift(to)
			// An arc between two runs that move is met twice; it counts at its source.
			if fromShift != toShift && (a.from == r || fromShift == 0) {
				gap := p.start[to] - p.start[from] + a.skew
				gain += a.at(gap+toShift-fromShift) - a.at(gap)
			}
		}
	}
	return gain
}
