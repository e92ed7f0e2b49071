package infer

import (
	"math/rand/v2"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/program"
)

const blockSize = 12

// function makes one from each block's successors: none, the next, or the next and the taken.
func function(successors ...[]program.BlockID) *program.Graph {
	frag := &program.InputFragment{}
	frag.End = addr.In(len(successors) * blockSize)
	f := &program.Graph{Function: &program.Function{Fragments: []*program.InputFragment{frag}}}
	for i, to := range successors {
		b := program.Block{Start: addr.In(i * blockSize), BodySize: blockSize, Exit: [...]program.Exit{program.Stop, program.Goto, program.Branch}[len(to)]}
		for slot, id := range to {
			edge(&b, slot).To = id
		}
		f.Blocks = append(f.Blocks, b)
	}
	return f
}

func diamond() *program.Graph {
	return function([]program.BlockID{1, 2}, []program.BlockID{3}, []program.BlockID{3}, nil)
}

func observe(samples ...uint64) (seen []Observation) {
	for _, n := range samples {
		seen = append(seen, Observation{Samples: float64(n), Time: blockSize})
	}
	return seen
}

func TestFlowIsConserved(t *testing.T) {
	var s Solver
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		n := 2 + random.IntN(40)
		successors, samples := make([][]program.BlockID, n), make([]uint64, n)
		for i := range n {
			if i < n-1 {
				successors[i] = []program.BlockID{program.BlockID(i + 1), program.BlockID(random.IntN(n))}[:1+random.IntN(2)]
			}
			samples[i] = uint64(random.IntN(3) / 2 * random.IntN(1000))
		}
		f := function(successors...)
		s.start(&program.Program{}, f)
		s.round(sampled{f, observe(samples...)})
		inflow := make([]uint64, n)
		for id := range f.Blocks {
			var outflow uint64
			b := &f.Blocks[id]
			for e := range b.Edges {
				inflow[e.To], outflow = inflow[e.To]+e.Count, outflow+e.Count
			}
			if b.Exit != program.Stop && outflow != b.Count || samples[id] > 0 && b.Count == 0 {
				t.Fatalf("seed %d: block %d has %d samples, a count of %d and an outflow of %d", seed, id, samples[id], b.Count, outflow)
			}
		}
		for id, b := range f.Blocks[1:] {
			if inflow[id+1] != b.Count {
				t.Fatalf("seed %d: block %d has a count of %d and an inflow of %d", seed, id+1, b.Count, inflow[id+1])
			}
		}
	}
}

func TestMoreSamplesElsewhereMakeABlockColder(t *testing.T) {
	var s Solver
	share := func(samples uint64) float64 {
		f := diamond()
		s.FromSamples(&program.Program{}, f, observe(samples, 0, samples, samples))
		return float64(f.Blocks[1].Count) / float64(f.Blocks[2].Count)
	}
	if few, many := share(1), share(100); few == 0 || few > 0.1 || many > few/10 {
		t.Errorf("the side without samples gets %v of the other's count beside 1 sample, and %v beside 100", few, many)
	}
}

func TestGuessesAddUpWherePathsJoin(t *testing.T) {
	// The entry returns at once, or jumps to a long row of diamonds.
	successors := [][]program.BlockID{{1, 2}, nil}
	for range 40 {
		id := program.BlockID(len(successors))
		successors = append(successors, []program.BlockID{id + 1, id + 2}, []program.BlockID{id + 3}, []program.BlockID{id + 3})
	}
	f := function(append(successors, nil)...)
	samples := make([]uint64, len(f.Blocks))
	samples[1] = 1
	new(Solver).FromSamples(&program.Program{}, f, observe(samples...))
	for id, b := range f.Blocks[2:] {
		if b.Count == 0 || b.Count > f.Blocks[1].Count/10 {
			t.Fatalf("block %d gets %d, and the sampled one %d", id+2, b.Count, f.Blocks[1].Count)
		}
	}
}

func TestGuessesFadeOut(t *testing.T) {
	// Each block returns, or jumps on to the next of its kind.
	var successors [][]program.BlockID
	for range 30 {
		id := program.BlockID(len(successors))
		successors = append(successors, []program.BlockID{id + 1, id + 2}, nil)
	}
	f := function(append(successors, nil)...)
	new(Solver).FromCalls(&program.Program{}, f, observe(make([]uint64, len(f.Blocks))...), 100)
	if first, near, far := f.Blocks[0].Count, f.Blocks[2].Count, f.Blocks[20].Count; first != 100 || near == 0 || far != 0 {
		t.Errorf("the entry, a near block and a far one get %d, %d and %d", first, near, far)
	}
}

func TestWhatDecidesBetweenSidesWithoutSamples(t *testing.T) {
	for name, c := range map[string]struct {
		change func(seen []Observation)
		hotter program.BlockID
	}{
		"the compiler's order":       {func([]Observation) {}, 1},
		"a callee that was not seen": {func(seen []Observation) { seen[1].CalleeTime = 100 }, 2},
	} {
		f, seen := diamond(), observe(4, 0, 0, 4)
		c.change(seen)
		new(Solver).FromSamples(&program.Program{}, f, seen)
		if f.Blocks[c.hotter].Count <= f.Blocks[3-c.hotter].Count {
			t.Errorf("%s: the sides get %d and %d, want more for block %d", name, f.Blocks[1].Count, f.Blocks[2].Count, c.hotter)
		}
	}
}

func TestSkidCountsForTheBlockBefore(t *testing.T) {
	before := func(atStart float64) uint64 {
		f, seen := diamond(), observe(4, 0, 0, 4)
		seen[3].AtStart = atStart
		new(Solver).FromSamples(&program.Program{}, f, seen)
		return f.Blocks[2].Count
	}
	if without, with := before(0), before(4); with < 4*without {
		t.Errorf("the block gets %d, and %d with samples just behind it", without, with)
	}
}

func TestAWayIntoATrapIsCold(t *testing.T) {
	var s Solver
	f := function([]program.BlockID{1, 2}, nil, nil)
	f.Blocks[1].Exit = program.Trap
	s.FromSamples(&program.Program{}, f, observe(1, 0, 0))
	if f.Blocks[1].Count != 0 || f.Blocks[2].Count == 0 {
		t.Errorf("the trap gets %d and the return %d", f.Blocks[1].Count, f.Blocks[2].Count)
	}
}

func TestGuessesFillTheGaps(t *testing.T) {
	var s Solver
	f := diamond()
	s.FromEstimates(&program.Program{}, f, []Estimates{0: {Block: Estimate{100, Sure}}, 1: {Block: Estimate{30, Sure}}, 3: {Block: Estimate{90, Likely}}})
	if got := [...]uint64{f.Blocks[0].Taken.Count, f.Blocks[2].Count, f.Blocks[3].Count}; got != [...]uint64{70, 70, 100} {
		t.Errorf("the unknown edge, its block and the exit get %v, want 70, 70 and 100", got)
	}
}
