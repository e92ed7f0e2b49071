package infer

import "github.com/gobolt/gobolt/internal/program"

// Trust says how far a guess is believed.
type Trust int64

// The degrees of trust, as the cost of being off by one.
const (
	Unknown  Trust = 0
	Possible Trust = unlikelyCost / 2
	Likely   Trust = 2 * unlikelyCost
	Sure     Trust = 4 * unlikelyCost
)

// Guess is what a count is thought to be.
type Guess struct {
	Count uint64
	Trust Trust
}

// Guesses are those for a block and its edges.
type Guesses struct{ Block, Next, Taken Guess }

type guessed []Guesses

// FromGuesses sets the counts from guesses at some of them, by block.
func (s *Solver) FromGuesses(p *program.Program, f *program.Graph, guesses []Guesses) {
	s.solve(p, f, guessed(guesses))
}

// Too little costs more than too much, as code that is wrongly taken for cold does more harm than the reverse.
func (g Guess) steps(steps []step) []step {
	if g.Count > 0 && g.Trust != Unknown {
		steps = append(steps, step{1, -4 * vanishCost}, step{g.Count - 1, -int64(g.Trust)})
	}
	return append(steps, step{endless, int64(g.Trust)/2 + 1})
}

func (g guessed) block(steps []step, id program.BlockID) []step { return g[id].Block.steps(steps) }

func (g guessed) edge(steps []step, id program.BlockID, way int) []step {
	return g[id].way(way).steps(steps)
}

func (g guessed) doubts(from program.BlockID, way int, to program.BlockID, _ uint64) bool {
	return g[to].Block.Trust == Unknown && g[from].way(way).Trust == Unknown
}

func (g Guesses) way(way int) Guess {
	if way == taken {
		return g.Taken
	}
	return g.Next
}
