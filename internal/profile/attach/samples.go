package attach

import (
	"cmp"
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/infer"
	"github.com/gobolt/gobolt/internal/program"
)

// weighBySamples sets the counts from samples of where the program was, and returns the calls that they imply.
func (g *gatherer) weighBySamples(w *weigher, e *evidence, heat *program.Heat) []program.Call {
	p, f := g.p, heat.Graph
	w.seen = w.seen[:0]
	for id := range f.Blocks {
		w.seen = append(w.seen, g.timeBlock(f, &f.Blocks[id]))
	}
	if e.isSampled() {
		placeSamples(f, e.samples, w.seen)
		placeStacked(f, e.stacked, w.seen)
		w.solver.FromSamples(p, f, w.seen)
	} else {
		w.solver.FromCalls(p, f, w.seen, e.called)
		// Nothing is known that the compiler did not know, so its order stays.
		f.Weighted = false
		heat.Bytes = f.Blocks[0].Count * f.Size()
	}
	calls := append(f.DirectCalls(p.Arch), callsThroughGOT(p, f)...)
	if len(e.stacked) > 0 {
		calls = append(calls, hiddenCalls(f, e.stacked, calls)...)
	}
	return calls
}

// placeSamples adds the samples to their blocks. It sorts them, as several records may name one instruction.
func placeSamples(f *program.Graph, samples []profile.Sample, seen []infer.Observation) {
	slices.SortFunc(samples, func(a, b profile.Sample) int { return cmp.Compare(a.At, b.At) })
	var count uint64
	for i, s := range samples {
		count += s.Count
		if i+1 < len(samples) && samples[i+1].At == s.At {
			continue
		}
		if id := f.BlockAt(s.At); id != program.Outside {
			seen[id].Samples += infer.Damp(count)
			if s.At == f.Blocks[id].Start {
				seen[id].AtStart = infer.Damp(count)
			}
		}
		count = 0
	}
}

// Times, in bytes of executed code.
const (
	instructionTime = 4
	entryTime       = 6  // of a block
	callTime        = 40 // the least that a callee takes
	maxUnseenTime   = 200
)

// timeBlock returns the times of a block, without its samples.
func (g *gatherer) timeBlock(f *program.Graph, b *program.Block) infer.Observation {
	frag, code := f.Fragments[b.Fragment], b.Code()
	seen := infer.Observation{Time: entryTime}
	for at := code.Start; at < code.End; at++ {
		if g.instructions.StartAt(frag, at) {
			seen.Time += instructionTime
		}
	}
	for _, ref := range frag.RefsIn(code) {
		callee := g.calleeOf(ref)
		if !ref.Use.Transfers() || callee == f.Function {
			continue
		}
		seen.CalleeTime += callTime
		if callee != nil {
			seen.CalleeTime += g.unseenTime(callee)
		}
	}
	return seen
}

// calleeOf returns the function of the file that a reference calls or jumps to, or nil.
func (g *gatherer) calleeOf(ref program.Ref) *program.Function {
	if !ref.Use.Transfers() {
		return nil
	}
	if frag := g.p.FragmentAt(cmp.Or(g.p.Own.ByEntry[ref.Target], ref.Target)); frag != nil {
		return frag.Func
	}
	return nil
}

// countCallSites counts, for each function, the places in sampled functions that call it.
func (g *gatherer) countCallSites() {
	g.callSites = make([]uint32, len(g.p.Functions))
	for _, e := range g.all {
		for _, ref := range e.f.Fragments[0].Refs {
			if callee := g.calleeOf(ref); callee != nil && callee != e.f {
				g.callSites[callee.Index]++
			}
		}
	}
}

// unseenTime is high for a function that has many call sites and few samples, like one that reports errors. Few of those sites can have run.
func (g *gatherer) unseenTime(callee *program.Function) uint64 {
	samples := 1.0
	if e := g.byFunction[callee.Index]; e != nil {
		samples += e.fit
	}
	time := float64(min(callee.Size(), bytesPerTransfer)) * math.Sqrt(float64(g.callSites[callee.Index])) / samples
	return uint64(min(time/2, maxUnseenTime))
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
