package infer

import "github.com/gobolt/gobolt/internal/program"

// Trust says how far an estimate is believed.
type Trust int64

// The degrees of trust, as the cost of being off by one.
const (
	Unknown  Trust = 0
	Possible Trust = unlikelyCost / 2
	Likely   Trust = 2 * unlikelyCost
	Sure     Trust = 4 * unlikelyCost
)

// Estimate is what a count is thought to be.
type Estimate struct {
	Count uint64
	Trust Trust
}

// Estimates are those for a block and its edges.
type Estimates struct{ Block, Next, Taken Estimate }

type estimated []Estimates

// FromEstimates sets the counts from estimates of some of them, by block.
func (s *Solver) FromEstimates(p *program.Program, f *program.Graph, estimates []Estimates) {
	e := estimated(estimates)
	s.start(p, f)
	s.round(e)
	if s.wantUnseen(e) {
		s.round(e)
	}
}

// Too little costs more than too much, as code that is wrongly taken for cold does more harm than the reverse.
func (g Estimate) steps(steps []step) []step {
	if g.Count > 0 && g.Trust != Unknown {
		steps = append(steps, step{1, -4 * vanishCost}, step{g.Count - 1, -int64(g.Trust)})
	}
	return append(steps, step{endless, int64(g.Trust)/2 + 1})
}

func (g estimated) block(steps []step, id program.BlockID) []step { return g[id].Block.steps(steps) }

func (g estimated) edge(steps []step, id program.BlockID, slot int) []step {
	return g[id].edge(slot).steps(steps)
}

// mayBeUnseen reports whether an edge to a block without flow may yet have been taken.
func (g estimated) mayBeUnseen(from program.BlockID, slot int, to program.BlockID) bool {
	return g[to].Block.Trust == Unknown && g[from].edge(slot).Trust == Unknown
}

func (g Estimates) edge(slot int) Estimate {
	if slot == taken {
		return g.Taken
	}
	return g.Next
}
