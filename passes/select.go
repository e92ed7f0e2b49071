package passes

import "github.com/gobolt/gobolt/internal/program"

// selectFunctions plans the moves, and returns the functions that move. Those that are glued together move together.
func (c *planner) selectFunctions() (moving []*program.Function) {
	p := c.plan
	move := func(f *program.Function, m program.Move) {
		if !p.Moves.Has(f) {
			p.Moves[f.Index] = m
			moving = append(moving, f)
		}
	}
	settled := settledByEarlierRewrites(p.Program)
	for _, f := range p.Functions {
		heat := c.counts.Of(f)
		changes := heat.Weighted() || c.Shuffle || c.ReverseBlocks
		switch {
		case f.Treatment == program.Pinned, settled[f]:
		case p.FixedEntries:
			if changes && f.Treatment == program.Free {
				move(f, freest(f))
			}
		case !p.MayGrow && !changes:
			// All must move, to leave room in one piece.
			move(f, program.Move{Kind: program.Whole})
		case !p.MayGrow || heat.Ran || c.MoveAll || c.Shuffle:
			move(f, freest(f))
		}
	}
	for _, listed := range c.Listed {
		// The plan may have a revised copy of the program.
		if f := p.Functions[listed.Index]; p.MayGrow && f.Treatment != program.Pinned && !settled[f] {
			move(f, freest(f))
		}
	}
	for _, f := range inAddedSections(p.Program) {
		move(f, eviction(f))
	}
	for i := 0; i < len(moving); i++ {
		for _, frag := range moving[i].Fragments {
			if frag.Glued {
				next := p.Fragments[frag.Index+1].Func
				move(next, freest(next))
			}
			if frag.Index > 0 && p.Fragments[frag.Index-1].Glued {
				previous := p.Fragments[frag.Index-1].Func
				move(previous, freest(previous))
			}
		}
	}
	return moving
}

// freest is the move that makes the most of a function's treatment.
func freest(f *program.Function) program.Move {
	if f.Treatment == program.Free {
		return program.Move{Kind: program.Reshaped}
	}
	return program.Move{Kind: program.Whole}
}

func eviction(f *program.Function) program.Move {
	return program.Move{Kind: freest(f).Kind, Evicted: true}
}
