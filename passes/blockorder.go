package passes

import (
	"slices"
	"sync"

	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/layout"
)

// blockProblem is a function's graph as the layout package takes it. Its buffers serve one function after another.
type blockProblem struct {
	chains []chain
	nodes  []layout.Node
	nodeOf []int
	jumps  []layout.Jump
}

var blockProblems = sync.Pool{New: func() any { return new(blockProblem) }}

// orderBlocks lays the blocks out so that the most frequent edges fall through, or are short.
func orderBlocks(_ *planner, f *program.Graph) {
	problem := blockProblems.Get().(*blockProblem)
	defer blockProblems.Put(problem)
	problem.describe(f)
	if len(problem.chains) < 3 {
		return
	}
	order := make([]program.BlockID, 0, len(f.Blocks))
	for _, n := range layout.OrderBlocks(problem.nodes, problem.jumps) {
		order = append(order, problem.chains[n]...)
	}
	f.Layout[0] = order
}

func (p *blockProblem) describe(f *program.Graph) {
	chains := slices.AppendSeq(slices.Grow(p.chains[:0], len(f.Blocks)), eachChain(f))
	nodes := slices.Grow(p.nodes[:0], len(chains))[:len(chains)]
	nodeOf := append(p.nodeOf[:0], make([]int, len(f.Blocks))...)
	for n, c := range chains {
		nodes[n] = layout.Node{Size: c.size(f), Count: c.count(f)}
		for _, id := range c {
			nodeOf[id] = n
		}
	}
	jumps := p.jumps[:0]
	for id := range f.Blocks {
		b := &f.Blocks[id]
		for e := range b.Edges {
			if e.To != program.Outside && e.Count > 0 && !(b.Sticky && e == &b.Next) {
				jumps = append(jumps, layout.Jump{From: nodeOf[id], To: nodeOf[e.To], Count: e.Count, Conditional: b.Exit == program.Branch,
					Indirect: b.Sticky || chains[nodeOf[e.To]][0] != e.To})
			}
		}
	}
	for _, e := range f.Indirect {
		jumps = append(jumps, layout.Jump{From: nodeOf[e.From], To: nodeOf[e.To], Count: e.Count, Indirect: true})
	}
	*p = blockProblem{chains, nodes, nodeOf, jumps}
}

// reverseBlocks puts all blocks but the entry in reverse order.
func reverseBlocks(_ *planner, f *program.Graph) {
	chains := chainsOf(f)
	slices.Reverse(chains[1:])
	f.Layout[0] = join(chains)
}
