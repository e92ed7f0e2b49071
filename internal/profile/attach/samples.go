package attach

import (
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile/infer"
	"github.com/gobolt/gobolt/internal/program"
)

// weighBySamples sets the counts from samples of where the program was, and returns the calls that they imply.
func (e *evidence) weighBySamples(solver *infer.Solver, p *program.Program, heat *program.Heat) []program.Call {
	f := heat.Graph
	byBlock := make([]uint64, len(f.Blocks))
	for _, s := range e.samples {
		if id := f.BlockAt(s.At); id != program.Outside {
			byBlock[id] = min(byBlock[id]+s.Count, maxCount/infer.SampleWeight)
		}
	}
	solver.FromSamples(p, f, byBlock, e.called)
	if len(e.samples) == 0 {
		// Nothing is known that the compiler did not know, so its order stays.
		f.Weighted = false
		heat.Bytes = f.Blocks[0].Count * f.Size()
	}
	return append(f.DirectCalls(p.Arch), callsThroughGOT(p, f)...)
}

// maxUnseenDepth is how deep calls are followed from the functions that have samples.
const maxUnseenDepth = 2

// adoptCallees gives counts to the functions that have no samples, but are called by code that has.
func (g *gatherer) adoptCallees(pool parallel.Pool) error {
	calls := g.Calls
	for range maxUnseenDepth {
		first, end := len(g.all), len(g.Calls)
		for _, call := range calls {
			if frag := g.p.FragmentAt(call.To); frag != nil && frag == frag.Func.Fragments[0] {
				e := g.evidenceFor(frag.Func)
				e.called = min(e.called+call.Count, maxCount)
			}
		}
		if err := g.weigh(pool, g.all[first:]); err != nil {
			return err
		}
		calls = g.Calls[end:]
	}
	return nil
}
