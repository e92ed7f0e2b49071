// Package layout orders the basic blocks of a function, and the functions of a
// program, so that code which runs together lies together. It works on plain
// weighted graphs and knows no file format and no instruction set.
//
// Every function here is deterministic, leaves its arguments unchanged, may be
// called concurrently, and takes time close to linear in the size of the graph.
// No graph is an error:
//
//   - An edge whose From or To is out of range is ignored, as is one whose
//     Count is zero.
//   - Duplicate edges add up. An edge from a node to itself attracts nothing.
//   - A size of zero counts as one byte, and one above 4 GiB as 4 GiB.
//   - Counts need not be consistent. A node ran if its own Count is not zero,
//     or if that of one of its edges is not.
//
// A graph must have fewer than 2³⁰ nodes and 2³⁰ edges.
package layout

import (
	"cmp"
	"slices"
)

// A Node is a basic block or a function.
type Node struct {
	// Size is the length of the code in bytes. Count is how often a block ran,
	// or a function's executed weight, such as its number of samples.
	Size, Count uint64
}

// A Jump is an edge between two blocks, whether or not it falls through today.
type Jump struct {
	From, To    int    // indexes of blocks
	Count       uint64 // how often control went this way
	Conditional bool   // one of the ways out of a conditional branch
	Indirect    bool   // can never become a fall-through, so only nearness counts
}

// A Call is an edge between two functions.
type Call struct {
	From, To int    // indexes of functions
	Count    uint64 // how often the call was made
	Offset   uint64 // of the call site in From; at most its size is used
}

// none stands for a missing index.
const none = -1

// size is positive, so no two nodes share an address, and small enough that a
// sum of sizes cannot overflow.
func (n Node) size() int64 { return int64(min(max(n.Size, 1), 1<<32)) }

// taken reports whether an edge ran and joins two of the given nodes.
func taken(nodes []Node, from, to int, count uint64) bool {
	return count > 0 && uint(from) < uint(len(nodes)) && uint(to) < uint(len(nodes))
}

// weights returns each node's count, raised to the flow from or to other nodes
// where that is greater. It is zero only for nodes that never ran.
func weights(mem *memory, nodes []Node, edges int, edge func(i int) (from, to int, count uint64)) []float64 {
	flow := mem.floats.take(2 * len(nodes))
	in, out := flow[:len(nodes)], flow[len(nodes):]
	for i := range edges {
		from, to, count := edge(i)
		if !taken(nodes, from, to, count) {
			continue
		}
		if from == to {
			count = 1 // shows that the node ran, but recursion is no traffic between nodes
		}
		out[from] += float64(count)
		in[to] += float64(count)
	}
	for i, n := range nodes {
		in[i] = max(in[i], out[i], float64(n.Count))
	}
	return in
}

// appendCold appends the nodes that never ran, in input order.
func appendCold(order []int, weight []float64) []int {
	for i, w := range weight {
		if w == 0 {
			order = append(order, i)
		}
	}
	return order
}

// A mass is the weight and size of a stretch of code.
type mass struct {
	weight float64
	size   int64
}

func (m mass) plus(o mass) mass { return mass{m.weight + o.weight, m.size + o.size} }
func (m mass) density() float64 { return m.weight / float64(m.size) }

// A ranked chain is known by its density and its first node.
type ranked struct {
	density float64
	first   int32
}

func sortDensestFirst(chains []ranked) {
	slices.SortFunc(chains, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.density, a.density), cmp.Compare(a.first, b.first))
	})
}
