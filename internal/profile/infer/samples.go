package infer

import "github.com/gobolt/gobolt/internal/program"

// SampleWeight is how many bytes of executed code one sample stands for.
const SampleWeight = 1 << 18

// blockOverhead is the time that it takes to enter a block, in bytes of code.
const blockOverhead = 4

// sampled is the number of samples in each block.
type sampled struct {
	f       *program.Graph
	samples []uint64
	called  uint64
}

// FromSamples sets the counts from the number of samples in each block. For a function without any,
// called is how often it seems to be called, which is believed as far as it could have gone unseen.
func (s *Solver) FromSamples(p *program.Program, f *program.Graph, samples []uint64, called uint64) {
	s.solve(p, f, sampled{f, samples, min(called, max(1, SampleWeight/f.Size()))})
}

// size stands for the time that a block takes.
func (e sampled) size(id program.BlockID) uint64 { return e.f.Blocks[id].Code().Size() + blockOverhead }

// block follows the likelihood of a Poisson count: with k samples, a block of size s that runs x
// times costs s·x − k·log x. So a block gets some flow at almost any price, and the exact amount matters less.
func (e sampled) block(steps []step, id program.BlockID) []step {
	size := e.size(id)
	full := int64(min(size, 1<<12)) * byteCost
	if id == 0 && e.called > 0 {
		steps = append(steps, step{e.called, -4 * vanishCost})
	}
	if e.samples[id] == 0 {
		return append(steps, step{endless, full})
	}
	quarter := max(1, e.samples[id]*SampleWeight/size/4)
	return append(steps, step{1, -4 * vanishCost}, step{quarter / 4, -24 * full}, step{quarter - quarter/4, -6 * full}, step{quarter, -7 * full / 4},
		step{2 * quarter, -3 * full / 8}, step{4 * quarter, full / 3}, step{endless, 3 * full / 4})
}

func (sampled) edge(steps []step, _ program.BlockID, _ int) []step {
	return append(steps, step{endless, 0})
}

// mayBeUnseen holds where less than one sample would be expected.
func (e sampled) mayBeUnseen(_ program.BlockID, _ int, to program.BlockID, count uint64) bool {
	return float64(count)*float64(e.size(to)) < SampleWeight
}
