package passes

import (
	"cmp"
	"math"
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
	AsListed
)

// orderFragments returns all code that moves: first the fragments that hold entries,
// in the chosen order, and then those split from them, in the same order.
func (c *planner) orderFragments() []program.OutputFragment {
	p := c.plan
	outFrags, outFragOf := c.entryFragments()
	nodes := make([]layout.Node, len(outFrags))
	for i := range outFrags {
		nodes[i] = c.nodeFor(&outFrags[i])
	}
	order := make([]int, len(outFrags))
	for i := range order {
		order[i] = i
	}
	switch {
	case c.Shuffle || c.FunctionOrder == AtRandom:
		rand.New(rand.NewPCG(c.Seed, 0)).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	case c.FunctionOrder == ByCount:
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(nodes[j].Count, nodes[i].Count) })
	case c.FunctionOrder == AsListed:
		ranks := c.listedRanks(len(outFrags), outFragOf)
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(ranks[i], ranks[j]) })
	case c.FunctionOrder == ByCalls:
		order = layout.OrderFunctions(nodes, callGraph(p.Program, outFrags, outFragOf, c.counts.Calls))
	}
	ordered := make([]program.OutputFragment, 0, 2*len(outFrags))
	for _, i := range order {
		outFrags[i].Worth, outFrags[i].Cold = nodes[i].Count, p.Moves[outFrags[i].Owner().Index].Evicted
		ordered = append(ordered, outFrags[i])
	}
	for _, i := range order {
		if f := outFrags[i].Graph; f != nil {
			for index := 1; index < len(f.Layout); index++ {
				ordered = append(ordered, program.OutputFragment{Func: f.Function, Graph: f, Index: index, Cold: index == len(f.Layout)-1})
			}
		}
	}
	for i := range ordered {
		Align(p.Program, &ordered[i])
	}
	// Where all functions move, those that did not run must not come between the others.
	if !p.MayGrow && !c.Shuffle && c.FunctionOrder != AsListed {
		slices.SortStableFunc(ordered, func(a, b program.OutputFragment) int { return cmp.Compare(c.tier(&a), c.tier(&b)) })
	}
	return ordered
}

// listedRanks returns for each output fragment the first place in the list that one of its functions has, or the list's length.
func (c *planner) listedRanks(count int, outFragOf []int) []int {
	ranks := slices.Repeat([]int{len(c.Listed)}, count)
	for rank, f := range c.Listed {
		if i := outFragOf[f.Fragments[0].Index]; i >= 0 {
			ranks[i] = min(ranks[i], rank)
		}
	}
	return ranks
}

// tier puts the cold fragments of the functions that ran between those and all the rest.
func (c *planner) tier(outFrag *program.OutputFragment) int {
	switch {
	case !c.counts.Of(outFrag.Owner()).Ran:
		return 2
	case outFrag.Cold:
		return 1
	}
	return 0
}

// entryFragments returns the first fragment of each free function that moves and each
// run of other input fragments that does, and for each input fragment the position of its output fragment, or -1.
func (c *planner) entryFragments() (outFrags []program.OutputFragment, outFragOf []int) {
	p := c.plan
	outFragOf = slices.Repeat([]int{-1}, len(p.Fragments))
	for i := 0; i < len(p.Fragments); i++ {
		switch f := p.Fragments[i].Func; {
		case !p.Moves.Has(f):
		case !p.Moves.Reshapes(f):
			first := i
			for outFragOf[i] = len(outFrags); p.Fragments[i].Glued || p.Fragments[i].IsPrefix; outFragOf[i] = len(outFrags) {
				i++
			}
			outFrags = append(outFrags, program.OutputFragment{Fragments: p.Fragments[first : i+1]})
		case f.Fragments[0] == p.Fragments[i]:
			for _, frag := range f.Fragments {
				outFragOf[frag.Index] = len(outFrags)
			}
			outFrags = append(outFrags, program.OutputFragment{Func: f, Graph: c.graphs[f.Index]})
		}
	}
	return outFrags, outFragOf
}

// nodeFor weighs a fragment by the bytes that the cache must deliver for it: its
// size for each call. A loop runs from the cache, so its rounds do not count.
func (c *planner) nodeFor(outFrag *program.OutputFragment) (node layout.Node) {
	for _, frag := range outFrag.Fragments {
		node.Size += frag.Room().Size()
		if frag == frag.Func.Fragments[0] {
			node.Count += c.counts.Of(frag.Func).Bytes
		}
	}
	if f := outFrag.Graph; f != nil {
		node.Size, node.Count = chain(f.Layout[0]).size(f), c.counts.Of(f.Function).Bytes
		if f.Weighted {
			node.Count = f.Blocks[0].Count * min(node.Size, maxWeighedSize)
		}
	}
	return node
}

// maxWeighedSize keeps the product of a size and a count in range.
const maxWeighedSize = 1 << 15

// callWeight is the size of a usual function. It puts calls in the unit of the nodes, which count bytes. Without it
// density would outweigh nearness, callers would lie pages from their callees, and a large program would miss the TLB twice as often.
const callWeight = 256

func callGraph(p *program.Program, outFrags []program.OutputFragment, outFragOf []int, calls []program.Call) []layout.Call {
	offsets := map[*program.Graph][]uint64{} // of each block in its function's first fragment
	offsetOf := func(outFrag *program.OutputFragment, site addr.In) uint64 {
		f := outFrag.Graph
		if f == nil {
			return uint64(site - outFrag.Fragments[0].Start)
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
		from, to := p.FragmentAt(call.From), p.FragmentAt(call.To)
		if from != nil && to != nil && outFragOf[from.Index] >= 0 && outFragOf[to.Index] >= 0 {
			caller := outFragOf[from.Index]
			weight := min(call.Count, math.MaxUint64/callWeight) * callWeight
			graph = append(graph, layout.Call{From: caller, To: outFragOf[to.Index], Count: weight, Offset: offsetOf(&outFrags[caller], call.From)})
		}
	}
	return graph
}
