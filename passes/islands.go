package passes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// A branch into a function's cold fragment is long, and so takes room in a hot cache line. It can
// be short if it goes to a branch island: a long jump that lies nearby, but behind the hot blocks.

const (
	// islandReach is how far a short branch surely gets.
	islandReach = 120
	// Only a branch that runs often saves enough to pay for an island: in one of islandShare calls, or more.
	islandShare = 5
	// An island must not split a hot cache line, so it goes where the counts drop by at least gapDrop.
	gapDrop = 4
)

// gap is a place in the hot fragment that control does not run through.
type gap struct {
	at      int
	islands []program.BlockID
}

// addBranchIslands goes backwards through the hot fragment, so that it knows how far ahead the next gap is.
func addBranchIslands(c *planner, f *program.Graph) {
	order, arch := f.Layout[0], c.plan.Program.Arch
	isHot := make([]bool, len(f.Blocks))
	for _, id := range order {
		isHot[id] = true
	}
	var gaps []gap
	var islands []program.Block
	distance, next, longJump := islandReach, program.Outside, arch.JumpSize(isa.Always, isa.Far)
	for i, id := range slices.Backward(order) {
		b := &f.Blocks[id]
		conditional, _, always := b.Jumps(next)
		if ends := always != nil || b.Exit == program.Stop; ends && !b.Sticky && (next == program.Outside || f.Blocks[next].Count*gapDrop < b.Count) {
			gaps = append(gaps, gap{at: i + 1})
			distance = 0
		}
		if always != nil {
			distance += longJump
		}
		if conditional != nil {
			var length int64
			if conditional.To == program.Outside || !isHot[conditional.To] {
				length = isa.Far
			}
			if last := len(gaps) - 1; length != 0 && conditional.To != program.Outside && last >= 0 &&
				distance+longJump*len(gaps[last].islands) < islandReach && b.Count*islandShare >= f.Blocks[0].Count {
				conditional.To = gaps[last].islandFor(f, &islands, b, *conditional)
				length = 0
			}
			distance += arch.JumpSize(b.Cond, length)
		}
		distance, next = distance+int(b.BodySize), id
	}

	// A list that append had to grow would stay up to twice its size.
	if cap(f.Blocks)-len(f.Blocks) < len(islands) {
		f.Blocks = slices.Concat(f.Blocks, islands)
	} else {
		f.Blocks = append(f.Blocks, islands...)
	}
	withIslands, done := make([]program.BlockID, 0, len(f.Blocks)), 0
	for _, g := range slices.Backward(gaps) {
		withIslands = append(append(withIslands, order[done:g.at]...), g.islands...)
		done = g.at
	}
	f.Layout[0] = append(withIslands, order[done:]...)
}

// islandFor returns the gap's branch island that goes on along an edge. The added ones will follow the graph's blocks.
func (g *gap) islandFor(f *program.Graph, added *[]program.Block, from *program.Block, e program.Edge) program.BlockID {
	first := program.BlockID(len(f.Blocks))
	for _, id := range g.islands {
		if (*added)[id-first].Next.To == e.To {
			return id
		}
	}
	id := first + program.BlockID(len(*added))
	g.islands = append(g.islands, id)
	*added = append(*added, program.Block{Start: from.Body().End, Fragment: from.Fragment, Exit: program.Goto, Next: e, Added: true})
	return id
}
