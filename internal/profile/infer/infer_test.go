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
		s.FromSamples(&program.Program{}, f, samples, 0)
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

func TestOnlyManySamplesMakeABlockCold(t *testing.T) {
	var s Solver
	for samples, wantCold := range map[uint64]bool{1: false, 100: true} {
		f := diamond()
		s.FromSamples(&program.Program{}, f, []uint64{samples, 0, samples, samples}, 0)
		if cold := f.Blocks[1].Count == 0; cold != wantCold || f.Blocks[2].Count <= f.Blocks[1].Count {
			t.Errorf("with %d samples on the other slot, the edges get %d and %d", samples, f.Blocks[1].Count, f.Blocks[2].Count)
		}
	}
}

func TestAWayIntoATrapIsCold(t *testing.T) {
	var s Solver
	f := function([]program.BlockID{1, 2}, nil, nil)
	f.Blocks[1].Exit = program.Trap
	s.FromSamples(&program.Program{}, f, []uint64{1, 0, 0}, 0)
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
