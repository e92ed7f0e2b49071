package infer

import (
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/program"
)

// Much of the code that runs gets no sample, and lies on no path between samples. Taking it for cold
// costs more cache misses than keeping it behind the hot blocks of its function. So one pass through the
// blocks without flow, in reverse postorder, gives each what the usual odds of branches would bring it.

// guesser holds the buffers of that pass.
type guesser struct {
	order   []program.BlockID
	stack   []program.BlockID
	visited []bool
	// expected is how often each block without flow is thought to run.
	expected []float64
}

const (
	// detourShare scales the odds of an edge that the flow passed by, as most branches go only one way.
	detourShare = 0.4
	// A block that is expected to run less than leastExpected times is cold.
	leastExpected = 2
	// guessWeight keeps guesses from pushing in between the blocks that surely ran.
	guessWeight = 0.2
	// In a function without samples, only the blocks that likelyShare of the calls reach are counted.
	likelyShare = 0.1
	// missedSampleWeight is how much each sample that a guess should have had speaks against it.
	missedSampleWeight = 3
)

// guessDetours gives small counts to the paths that leave the flow. They are added to it, and do not balance.
func (s *Solver) guessDetours(seen []Observation) {
	f := s.f
	s.expected = append(s.expected[:0], make([]float64, len(f.Blocks))...)
	for id := range program.BlockID(len(f.Blocks)) {
		b := &f.Blocks[id]
		if b.Count == 0 || b.Exit != program.Branch {
			continue
		}
		for slot := range 2 {
			if e := edge(b, slot); e.Count == 0 {
				count := s.expect(seen, id, e.To, float64(b.Count)*detourShare*s.odds(id, slot))
				e.Count = uint64(count * guessWeight)
			}
		}
	}
	s.spread(seen, leastExpected, guessWeight)
}

// guessFromEntry gives counts to the likely paths of a function that has no flow.
func (s *Solver) guessFromEntry(seen []Observation, called uint64) {
	s.expected = append(s.expected[:0], make([]float64, len(s.f.Blocks))...)
	s.expected[0] = float64(called)
	s.spread(seen, max(1, float64(called)*likelyShare), 1)
}

// spread passes what is expected on through the blocks without flow. Those that reach least get it as their count, times weight.
func (s *Solver) spread(seen []Observation, least, weight float64) {
	for _, id := range slices.Backward(s.postorder()) {
		b, expected := &s.f.Blocks[id], s.expected[id]
		if expected < least {
			continue
		}
		b.Count = uint64(math.Ceil(expected * weight))
		for slot := range 2 {
			if e := edge(b, slot); e != nil {
				count := s.expect(seen, id, e.To, expected*s.odds(id, slot))
				e.Count = uint64(math.Ceil(count * weight))
			}
		}
	}
	// An edge with a count would make its target hot.
	for id := range s.f.Blocks {
		for e := range s.f.Blocks[id].Edges {
			if e.To != program.Outside {
				e.Count = min(e.Count, s.f.Blocks[e.To].Count)
			}
		}
	}
}

// expect adds to what a block is expected to get, and returns how much. The longer that would take, the surer it would have been sampled.
func (s *Solver) expect(seen []Observation, from, to program.BlockID, count float64) float64 {
	if to == program.Outside {
		return count
	}
	if s.unlikely[to] && !s.unlikely[from] {
		return 0
	}
	if s.f.Blocks[to].Count == 0 {
		samples := count * float64(seen[to].Time+seen[to].CalleeTime) / SampleWeight
		count /= 1 + float64(missedSampleWeight*samples)
		s.expected[to] += count
	}
	return count
}

// How often branches are taken, on average over programs built by GCC. A short one skips up to shortSkip blocks.
const (
	backwardOdds, shortOdds, longOdds = 0.5, 0.42, 0.27
	shortSkip                         = 2
)

// odds is the share of a block's runs that leave it by an edge, where nothing but the code is known.
func (s *Solver) odds(id program.BlockID, slot int) float64 {
	b := &s.f.Blocks[id]
	if b.Exit != program.Branch {
		return 1
	}
	if other := edge(b, 1-slot).To; other != program.Outside && s.unlikely[other] && !s.unlikely[id] {
		return 1
	}
	odds := longOdds
	if to := b.Taken.To; to != program.Outside && to <= id {
		odds = backwardOdds
	} else if to > id && to <= id+1+shortSkip {
		odds = shortOdds
	}
	if slot == next {
		return 1 - odds
	}
	return odds
}

// postorder lists the blocks that are expected to run, and all that they lead to without passing one that has flow.
func (s *Solver) postorder() []program.BlockID {
	blocks := s.f.Blocks
	s.visited = append(s.visited[:0], make([]bool, len(blocks))...)
	s.order = s.order[:0]
	for root := range program.BlockID(len(blocks)) {
		if s.expected[root] == 0 || s.visited[root] {
			continue
		}
		s.visited[root] = true
		s.stack = append(s.stack[:0], root)
		for len(s.stack) > 0 {
			top := len(s.stack) - 1
			for e := range blocks[s.stack[top]].Edges {
				if e.To != program.Outside && blocks[e.To].Count == 0 && !s.visited[e.To] {
					s.visited[e.To] = true
					s.stack = append(s.stack, e.To)
					break
				}
			}
			if len(s.stack) == top+1 {
				s.order = append(s.order, s.stack[top])
				s.stack = s.stack[:top]
			}
		}
	}
	return s.order
}
