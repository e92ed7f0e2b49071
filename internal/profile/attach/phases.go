package attach

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/program"
)

// AddPhases tells the graphs that have counts when their blocks ran. The phases must be of this very program.
func (a *Attached) AddPhases(p *program.Program, phases []profile.Phase) {
	for i, phase := range phases {
		flows := map[block]flow{}
		for _, branch := range phase {
			if from, ok := a.blockAt(p, branch.From); ok && branch.From >= from.graph.Blocks[from.id].Body().End {
				flows[from] = flow{flows[from].in, flows[from].out + branch.Count}
			}
			if to, ok := a.blockAt(p, branch.To); ok {
				flows[to] = flow{flows[to].in + branch.Count, flows[to].out}
			}
		}
		for b, f := range flows {
			b.graph.Phases = append(b.graph.Phases, program.PhaseCount{Phase: program.Phase(i + 1), Block: b.id, Count: max(f.in, f.out)})
		}
	}
	for _, heat := range a.Heats {
		if heat.Graph != nil {
			slices.SortFunc(heat.Graph.Phases, func(x, y program.PhaseCount) int {
				return cmp.Or(cmp.Compare(x.Phase, y.Phase), cmp.Compare(x.Block, y.Block))
			})
		}
	}
}

type block struct {
	graph *program.Graph
	id    program.BlockID
}

// flow is how often a block was entered, and how often it was left by its jump.
type flow struct {
	in, out uint64
}

func (a *Attached) blockAt(p *program.Program, at addr.In) (block, bool) {
	frag := p.FragmentAt(at)
	if frag == nil || !a.Of(frag.Func).Weighted() {
		return block{}, false
	}
	graph := a.Of(frag.Func).Graph
	id := graph.BlockAt(at)
	return block{graph, id}, id != program.Outside
}
