package probes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile/counters"
)

// Jump is a transfer of control, from an instruction to an address.
type Jump struct{ Source, Target addr.In }

// Earlier is how often an earlier run made each jump. It may be nil.
type Earlier map[Jump]uint64

// weighByEarlier adds to each site's guessed weight how often it ran, so the guess only breaks ties.
// An edge that stands for no record is its node's only way on, and runs as often as that is entered.
func (pl *placer) weighByEarlier() {
	if len(pl.earlier) == 0 {
		return
	}
	pl.inflow = zeroed(pl.inflow, int(pl.Nodes))
	ran := func(e *counters.Edge) float32 { return float32(pl.earlier[Jump{e.Source, e.Target}]) }
	for i := range pl.Edges {
		if e := &pl.Edges[i]; e.Target != 0 {
			pl.inflow[e.To] += ran(e)
		}
	}
	if !slices.ContainsFunc(pl.inflow, func(flow float32) bool { return flow > 0 }) {
		return
	}
	// The edges within a block come in order.
	for i := range pl.Edges {
		e, s := &pl.Edges[i], &pl.sites[i]
		count := ran(e)
		if e.Target == 0 {
			count = pl.inflow[e.From]
			pl.inflow[e.To] += count
		}
		if s.kind == onTaken {
			count *= takenCost
		}
		s.weight = count + s.weight/(1+s.weight)
	}
}
