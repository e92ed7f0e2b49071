package probes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/program"
)

// Frequencies are estimated from the shape of the graph. A depth-first search
// finds the edges that go back, and with them the loops and how deep each block
// lies in them. Flow then goes forward in reverse postorder: a loop multiplies
// it, and a branch divides it, with little going out of a loop or to cold code.

const (
	loopTrips = 8
	// maxFrequency keeps deep nests within range.
	maxFrequency = 1e30
	// maxLoopWork bounds the steps spent on finding loops, for each block.
	maxLoopWork = 16
)

type estimator struct {
	frequency []float32
	depth     []uint8
	rank      []int32 // in reverse postorder, from 1; 0 if not reached
	order     []program.BlockID

	// Scratch space:
	stack               []program.BlockID
	isHeader            []bool
	first, next, member []int32
}

// estimate returns how often each block runs for one call.
func (e *estimator) estimate(f *program.Graph, entered []bool) []float32 {
	n := len(f.Blocks)
	e.frequency, e.depth, e.rank = zeroed(e.frequency, n), zeroed(e.depth, n), zeroed(e.rank, n)
	e.search(f, entered)
	e.findLoops(f)
	for _, id := range e.order {
		b := &f.Blocks[id]
		if entered[id] && b.RefKinds&program.ByUnwinder == 0 {
			e.frequency[id]++
		}
		if e.isHeader[id] {
			e.frequency[id] = min(e.frequency[id]*loopTrips, maxFrequency)
		}
		share := float32(1)
		if b.Exit == program.Branch {
			share = e.takenShare(f, id)
		}
		for edge := range b.Edges {
			if edge.To != program.Outside && e.rank[edge.To] > e.rank[id] {
				e.frequency[edge.To] += e.frequency[id] * share
			}
			share = 1 - share
		}
	}
	return e.frequency
}

// takenShare is the share of a branch's runs on which it is expected to jump.
func (e *estimator) takenShare(f *program.Graph, id program.BlockID) float32 {
	b := &f.Blocks[id]
	liking := func(edge *program.Edge) float32 {
		switch {
		case edge.To == program.Outside:
			return 1.0 / loopTrips
		case f.Blocks[edge.To].Fragment > b.Fragment:
			return 0.001
		case e.depth[edge.To] < e.depth[id]:
			return 1.0 / (loopTrips - 1)
		}
		return 1
	}
	// Compilers make the likelier way fall through.
	const fallThroughBias = 1.5
	taken := liking(&b.Taken)
	return taken / (taken + fallThroughBias*liking(&b.Next))
}

// search puts the blocks that can be reached in reverse postorder.
func (e *estimator) search(f *program.Graph, entered []bool) {
	e.order = e.order[:0]
	stack := e.stack
	for root := range program.BlockID(len(f.Blocks)) {
		if !entered[root] || e.rank[root] != 0 {
			continue
		}
		e.rank[root] = 1
		for stack = append(stack, root); len(stack) > 0; {
			top, height := stack[len(stack)-1], len(stack)
			for edge := range f.Blocks[top].Edges {
				if edge.To != program.Outside && e.rank[edge.To] == 0 {
					e.rank[edge.To] = 1
					stack = append(stack, edge.To)
					break
				}
			}
			if len(stack) == height {
				e.order = append(e.order, top)
				stack = stack[:height-1]
			}
		}
	}
	e.stack = stack
	slices.Reverse(e.order)
	for i, id := range e.order {
		e.rank[id] = int32(i + 1)
	}
}

// findLoops sets the depths, and marks the loops' first blocks.
func (e *estimator) findLoops(f *program.Graph) {
	e.isHeader = zeroed(e.isHeader, len(f.Blocks))
	for _, id := range e.order {
		for edge := range f.Blocks[id].Edges {
			if edge.To != program.Outside && e.rank[edge.To] <= e.rank[id] {
				e.isHeader[edge.To] = true
			}
		}
	}
	if !slices.Contains(e.isHeader, true) {
		return
	}
	first, next := e.predecessorLists(f)
	e.member = zeroed(e.member, len(f.Blocks))
	member := e.member // the rank of the header at hand
	work := maxLoopWork * len(f.Blocks)
	stack := e.stack
	for _, header := range e.order {
		if !e.isHeader[header] || work < 0 {
			continue
		}
		member[header] = e.rank[header]
		for stack = append(stack, header); len(stack) > 0; work-- {
			id := stack[len(stack)-1]
			stack, e.depth[id] = stack[:len(stack)-1], min(e.depth[id], 254)+1
			for link := first[id]; link != 0; link = next[link-1] {
				if from := program.BlockID((link - 1) / 2); e.rank[from] > e.rank[header] && member[from] != e.rank[header] {
					member[from] = e.rank[header]
					stack = append(stack, from)
				}
			}
		}
	}
}

// predecessorLists links the edges into each block. A block's edges have the
// numbers 2×id+1 and 2×id+2, and 0 ends a list.
func (e *estimator) predecessorLists(f *program.Graph) (first, next []int32) {
	e.first, e.next = zeroed(e.first, len(f.Blocks)), zeroed(e.next, 2*len(f.Blocks))
	first, next = e.first, e.next
	for id := range f.Blocks {
		link := int32(2 * id)
		for edge := range f.Blocks[id].Edges {
			link++
			if edge.To != program.Outside {
				next[link-1], first[edge.To] = first[edge.To], link
			}
		}
	}
	return first, next
}
