package passes

import "github.com/gobolt/gobolt/internal/program"

// maxThreadedJumps bounds a chain of jumps, which may be a cycle.
const maxThreadedJumps = 8

// threadJumps lets each edge to a block that only jumps go straight to where
// that leads. The block itself stays, for whatever else may name it.
func threadJumps(_ *Config, f *program.Function) {
	for id := range f.Blocks {
		b := &f.Blocks[id]
		for e := range b.Edges {
			for hops := 0; hops < maxThreadedJumps && e.To != program.Outside && !(b.Sticky && e == &b.Next); hops++ {
				via := &f.Blocks[e.To]
				if via.BodySize > 0 || via.Exit != program.Goto || via == b || via.Ways&program.AsSite != 0 {
					break
				}
				via.Count -= min(via.Count, e.Count)
				via.Next.Count -= min(via.Next.Count, e.Count)
				e.To, e.Target = via.Next.To, via.Next.Target
			}
		}
	}
}
