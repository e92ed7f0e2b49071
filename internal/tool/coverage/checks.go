package coverage

import "github.com/gobolt/gobolt/internal/program"

// Go's compiler adds checks of its own, such as of the stack's room and of indexes, and gives them the lines of the code
// around. No test decides whether most of their slow paths run. So they count for no line, and the checks are no branches.

// findImplied marks the blocks of a graph that no statement of the source asks for.
func (c *counter) findImplied(f *program.Graph) {
	c.implied = append(c.implied[:0], make([]bool, len(f.Blocks))...)
	for id := range f.Blocks {
		b := &f.Blocks[id]
		c.implied[id] = c.p.CallsSlowPath(f.Fragments[b.Fragment], b.Body())
	}
	for id := range f.Blocks {
		if b := &f.Blocks[id]; b.BodySize == 0 && b.Exit == program.Goto && c.isImplied(b.Next.To) {
			c.implied[id] = true
		}
	}
}

// recovers tells the epilogue through which Go's runtime returns after a panic is recovered. It may have the line
// of any return statement. In other languages such a block is a handler, with source of its own.
func (c *counter) recovers(b *program.Block) bool {
	return c.p.RecoversFromFaults && b.RefKinds&program.ByUnwinder != 0
}

func (c *counter) isImplied(id program.BlockID) bool { return id != program.Outside && c.implied[id] }

// isCheck tells a block whose branch may lead to a slow path.
func (c *counter) isCheck(b *program.Block) bool {
	return b.Exit == program.Branch && (c.isImplied(b.Taken.To) || c.isImplied(b.Next.To))
}

// startsAgain tells the check of the stack. Its slow path goes back to the entry, so it runs more often than the function is called.
func (c *counter) startsAgain(f *program.Graph, b *program.Block) bool {
	for e := range b.Edges {
		if !c.isImplied(e.To) {
			continue
		}
		if slow := &f.Blocks[e.To]; slow.Exit == program.Goto && slow.Next.Target == f.Entry() {
			return true
		}
	}
	return false
}
