package attach

import (
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/infer"
	"github.com/gobolt/gobolt/internal/program"
)

// A call in a sampled stack is seen for as long as its callee takes, so its count says little of how often it
// is made. But it proves that its block ran, which few samples often fail to, and it names the target of an indirect call.

// provenSamples is what such a proof counts for in a block that has no sample.
const provenSamples = 0.25

func (g *gatherer) addStacked(call profile.Branch) {
	from := g.locate(call.From)
	if from.evidence == nil || !from.fits || call.Count == 0 {
		return
	}
	stacked := program.Call{From: from.At, Count: min(call.Count, infer.MaxSamples)}
	if to := g.resolver.Resolve(call.To); to.InFragment() {
		stacked.To = to.At
	}
	from.evidence.stacked = append(from.evidence.stacked, stacked)
}

func placeStacked(f *program.Graph, stacked []program.Call, seen []infer.Observation) {
	for _, call := range stacked {
		if id := f.BlockAt(call.From); id != program.Outside {
			seen[id].Samples = max(seen[id].Samples, provenSamples)
		}
	}
}

// hiddenCalls returns the calls in stacks that the code does not show. The targets of one site share its block's count.
func hiddenCalls(f *program.Graph, stacked, shown []program.Call) (calls []program.Call) {
	direct := map[addr.In]addr.In{}
	for _, call := range shown {
		direct[call.From] = call.To
	}
	totals := map[addr.In]uint64{}
	for _, call := range stacked {
		totals[call.From] += call.Count
	}
	for _, call := range stacked {
		if id := f.BlockAt(call.From); id != program.Outside && call.To != 0 && call.To != direct[call.From] {
			share := float64(call.Count) / float64(totals[call.From])
			call.Count = uint64(math.Ceil(share * float64(f.Blocks[id].Count)))
			calls = append(calls, call)
		}
	}
	return calls
}
