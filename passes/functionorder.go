package passes

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/layout"
)

// FunctionOrder is a way to order the code that moves.
type FunctionOrder int

// The function orders.
const (
	ByCalls FunctionOrder = iota
	AsInput
	ByCount
	AtRandom
)

// orderPieces returns all code that moves: first the pieces that hold entries,
// in the chosen order, and then those split from them, in the same order.
func (c *planner) orderPieces() []program.Piece {
	p := c.plan
	pieces, pieceOf := c.entryPieces()
	nodes := make([]layout.Node, len(pieces))
	for i := range pieces {
		nodes[i] = c.nodeFor(&pieces[i])
	}
	order := make([]int, len(pieces))
	for i := range order {
		order[i] = i
	}
	switch {
	case c.Shuffle || c.FunctionOrder == AtRandom:
		rand.New(rand.NewPCG(c.Seed, 0)).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	case c.FunctionOrder == ByCount:
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(nodes[j].Count, nodes[i].Count) })
	case c.FunctionOrder == ByCalls:
		order = layout.OrderFunctions(nodes, callGraph(p.Program, pieces, pieceOf, c.counts.Calls))
	}
	ordered := make([]program.Piece, 0, 2*len(pieces))
	for _, i := range order {
		pieces[i].Worth, pieces[i].Cold = nodes[i].Count, p.Moves[pieces[i].Owner().Index].Evicted
		ordered = append(ordered, pieces[i])
	}
	for _, i := range order {
		if f := pieces[i].Graph; f != nil {
			for index := 1; index < len(f.Layout); index++ {
				ordered = append(ordered, program.Piece{Func: f.Function, Graph: f, Index: index, Cold: index == len(f.Layout)-1})
			}
		}
	}
	for i := range ordered {
		Align(p.Program, &ordered[i])
	}
	// Where all functions move, those that did not run must not come between the others.
	if !p.MayGrow && !c.Shuffle {
		slices.SortStableFunc(ordered, func(a, b program.Piece) int { return cmp.Compare(c.tier(&a), c.tier(&b)) })
	}
	return ordered
}

// tier puts the cold pieces of the functions that ran between those and all the rest.
func (c *planner) tier(piece *program.Piece) int {
	switch {
	case !c.counts.Of(piece.Owner()).Ran:
		return 2
	case piece.Cold:
		return 1
	}
	return 0
}

// entryPieces returns the first piece of each free function that moves and each
// run of other parts that does, and for each part the position of its piece, or -1.
func (c *planner) entryPieces() (pieces []program.Piece, pieceOf []int) {
	p := c.plan
	pieceOf = slices.Repeat([]int{-1}, len(p.Parts))
	for i := 0; i < len(p.Parts); i++ {
		switch f := p.Parts[i].Func; {
		case !p.Moves.Has(f):
		case !p.Moves.Reshapes(f):
			first := i
			for pieceOf[i] = len(pieces); p.Parts[i].Glued || p.Parts[i].IsPrefix; pieceOf[i] = len(pieces) {
				i++
			}
			pieces = append(pieces, program.Piece{Parts: p.Parts[first : i+1]})
		case f.Parts[0] == p.Parts[i]:
			for _, part := range f.Parts {
				pieceOf[part.Index] = len(pieces)
			}
			pieces = append(pieces, program.Piece{Func: f, Graph: c.graphs[f.Index]})
		}
	}
	return pieces, pieceOf
}

// nodeFor weighs a piece by the bytes that the cache must deliver for it: its
// size for each call. A loop runs from the cache, so its rounds do not count.
func (c *planner) nodeFor(piece *program.Piece) (node layout.Node) {
	for _, part := range piece.Parts {
		node.Size += part.Room().Size()
		if part == part.Func.Parts[0] {
			node.Count += c.counts.Of(part.Func).Bytes
		}
	}
	if f := piece.Graph; f != nil {
		node.Size, node.Count = chain(f.Layout[0]).size(f), c.counts.Of(f.Function).Bytes
		if f.Weighted {
			node.Count = f.Blocks[0].Count * min(node.Size, maxWeighedSize)
		}
	}
	return node
}

// maxWeighedSize keeps the product of a size and a count in range.
const maxWeighedSize = 1 << 15

func callGraph(p *program.Program, pieces []program.Piece, pieceOf []int, calls []program.Call) []layout.Call {
	offsets := map[*program.Graph][]uint64{} // of each block in its function's first piece
	offsetOf := func(piece *program.Piece, site addr.In) uint64 {
		f := piece.Graph
		if f == nil {
			return uint64(site - piece.Parts[0].Start)
		}
		if offsets[f] == nil {
			offsets[f] = make([]uint64, len(f.Blocks))
			var offset uint64
			for _, id := range f.Layout[0] {
				offsets[f][id], offset = offset, offset+f.Blocks[id].Code().Size()
			}
		}
		if id := f.BlockAt(site); id != program.Outside {
			return offsets[f][id] + uint64(site-f.Blocks[id].Start)
		}
		return 0
	}
	graph := make([]layout.Call, 0, len(calls))
	for _, call := range calls {
		from, to := p.PartAt(call.From), p.PartAt(call.To)
		if from != nil && to != nil && pieceOf[from.Index] >= 0 && pieceOf[to.Index] >= 0 {
			caller := pieceOf[from.Index]
			graph = append(graph, layout.Call{From: caller, To: pieceOf[to.Index], Count: call.Count, Offset: offsetOf(&pieces[caller], call.From)})
		}
	}
	return graph
}
