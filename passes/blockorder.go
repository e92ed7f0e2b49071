package passes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/layout"
)

// orderBlocks lays the blocks out so that the most frequent edges fall through, or are short.
func orderBlocks(_ *planner, f *program.Graph) {
	chains := chainsOf(f)
	if len(chains) < 3 {
		return
	}
	nodes, nodeOf := make([]layout.Node, len(chains)), make([]int, len(f.Blocks))
	for n, c := range chains {
		nodes[n] = layout.Node{Size: c.size(f), Count: c.count(f)}
		for _, id := range c {
			nodeOf[id] = n
		}
	}
	var jumps []layout.Jump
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
	order := make([]program.BlockID, 0, len(f.Blocks))
	for _, n := range layout.OrderBlocks(nodes, jumps) {
		order = append(order, chains[n]...)
	}
	f.Layout[0] = order
}

// reverseBlocks puts all blocks but the entry in reverse order.
func reverseBlocks(_ *planner, f *program.Graph) {
	chains := chainsOf(f)
	slices.Reverse(chains[1:])
	f.Layout[0] = join(chains)
}
