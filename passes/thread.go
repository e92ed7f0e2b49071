package passes

import "github.com/gobolt/gobolt/internal/program"

// maxThreadedJumps bounds a chain of jumps, which may be a cycle.
const maxThreadedJumps = 8

// threadJumps lets each edge to a block that only jumps go straight to where
// that leads. Such a block is emptied once nothing leads to it or names it.
func threadJumps(c *planner, f *program.Graph) {
	bypassed := make([]bool, len(f.Blocks))
	for id := range f.Blocks {
		b := &f.Blocks[id]
		for e := range b.Edges {
			for hops := 0; hops < maxThreadedJumps && e.To != program.Outside && !(b.Sticky && e == &b.Next); hops++ {
				via := &f.Blocks[e.To]
				if via.BodySize > 0 || via.Exit != program.Goto || via == b || via.KeepsJump || via.RefKinds&program.AsSite != 0 {
					break
				}
				bypassed[e.To] = true
				via.Count -= min(via.Count, e.Count)
				via.Next.Count -= min(via.Next.Count, e.Count)
				e.To, e.Target = via.Next.To, via.Next.Target
			}
		}
	}
	reached := make([]bool, len(f.Blocks))
	for id := range f.Blocks {
		for e := range f.Blocks[id].Edges {
			if e.To != program.Outside {
				reached[e.To] = true
			}
		}
	}
	for id := 1; id < len(f.Blocks); id++ {
		if b := &f.Blocks[id]; bypassed[id] && !reached[id] && b.RefKinds == 0 {
			b.Exit, b.Count = program.Stop, 0
			if c.Shuffle {
				b.Exit = program.Trap
			}
		}
	}
}
