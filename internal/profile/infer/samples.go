package infer

import (
	"math"

	"github.com/gobolt/gobolt/internal/program"
)

// SampleWeight is how many bytes of executed code one sample stands for.
const SampleWeight = 1 << 18

// MaxSamples bounds the samples of a block, so that flows cannot overflow.
const MaxSamples = 1 << 30

// Observation is what sampling tells of one block. Times are in bytes of executed code.
type Observation struct {
	// Samples is the damped number of those that lie in it, and AtStart of those on its first instruction.
	Samples, AtStart float64
	// Time is what one run of it takes, and is not 0.
	Time uint64
	// CalleeTime is what a run would take in other functions, as far as their samples do not show it.
	CalleeTime uint64
}

// Damp returns what the samples of one instruction count for. Many of them
// show a slow instruction as often as a frequent one, so they count for n^¾.
func Damp(samples uint64) float64 {
	root := math.Sqrt(float64(samples))
	return float64(root * math.Sqrt(root)) // the conversion keeps machines from fusing it with a sum
}

// sampled is the evidence of a function that has samples.
type sampled struct {
	f    *program.Graph
	seen []Observation
}

// FromSamples sets the counts from an observation of each block.
func (s *Solver) FromSamples(p *program.Program, f *program.Graph, seen []Observation) {
	s.start(p, f)
	s.round(sampled{f, seen})
	s.guessDetours(seen)
}

// FromCalls sets the counts of a function without samples. called is how often
// it seems to be called, which is believed as far as it could have gone unseen.
func (s *Solver) FromCalls(p *program.Program, f *program.Graph, seen []Observation, called uint64) {
	s.start(p, f)
	s.guessFromEntry(seen, min(called, max(1, SampleWeight/f.Size())))
}

// skidShare is the part of the samples at the start of a block that also counts for the block which
// falls into it, since an interrupt reports the instruction after the one that took the time.
const skidShare = 0.25

func (e sampled) samples(id program.BlockID) float64 {
	samples := e.seen[id].Samples
	if to := edge(&e.f.Blocks[id], next); to != nil && to.To == id+1 {
		samples += float64(skidShare * e.seen[to.To].AtStart)
	}
	return min(samples, MaxSamples)
}

// block follows the likelihood of a Poisson count: with k samples, a block that takes the time t and runs x
// times costs t·x − k·log x. So a block gets some flow at almost any price, and the exact amount matters less.
func (e sampled) block(steps []step, id program.BlockID) []step {
	o, samples := &e.seen[id], e.samples(id)
	full := int64(min(o.Time, 1<<12)) * byteCost
	if samples == 0 {
		return append(steps, step{endless, 3 * (full + int64(o.CalleeTime)*byteCost) / 2})
	}
	// Only its own samples prove that a block ran.
	if o.Samples > 0 {
		steps = append(steps, step{1, -4 * vanishCost})
	}
	quarter := max(1, uint64(samples*SampleWeight)/o.Time/4)
	return append(steps, step{quarter / 4, -24 * full}, step{quarter - quarter/4, -6 * full}, step{quarter, -7 * full / 4},
		step{2 * quarter, -3 * full / 8}, step{4 * quarter, full / 3}, step{endless, 3 * full / 4})
}

// edge leans further on the compiler's order, or chance differences between blocks would send flow around them.
func (sampled) edge(steps []step, _ program.BlockID, slot int) []step {
	if slot == taken {
		return append(steps, step{endless, 3 * takenCost})
	}
	return append(steps, step{endless, 0})
}
