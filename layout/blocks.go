package layout

import "slices"

// Ordering blocks for the most fall-throughs is a travelling salesman problem.
// Ext-TSP (Newell and Pupyrev, "Improved Basic Block Reordering") extends it
// with a smaller reward for jumps that stay short; Score has the formula.
//
// Blocks that can only follow each other are first contracted into runs
// (runs.go). Chains of runs are then merged greedily (merger.go). Two chains
// may be joined end to end, or one may be cut in two and the three pieces
// rearranged (splice.go). Cutting lets a later merge undo an earlier one, which
// is how loops get rotated and the arms of a branch find their places. The
// chains that remain are laid out densest first, after the entry's. Last, a
// local search repairs choices that greed got wrong (polish.go).

// maxChainRuns bounds the cost of a merge. A longer chain would be far longer
// than any jump's reach.
const maxChainRuns = 1024

// OrderBlocks returns the indexes of a function's blocks in the order in which
// to lay them out, chosen for a high Score. Block 0 is the entry and comes
// first. Other blocks that never ran come last, in input order. The result
// never scores below the blocks that ran taken in input order, and is that
// order unless it scores higher.
func OrderBlocks(blocks []Node, jumps []Jump) []int {
	order := make([]int, 0, len(blocks))
	if len(blocks) == 0 {
		return order
	}
	mem := memories.Get().(*memory)
	defer mem.release()
	weight := weights(mem, blocks, len(jumps), func(i int) (int, int, uint64) {
		return jumps[i].From, jumps[i].To, jumps[i].Count
	})
	weight[0] = max(weight[0], 1)
	for b, w := range weight {
		if w > 0 {
			order = append(order, b)
		}
	}
	if len(order) > 2 {
		g := newRunGraph(mem, blocks, jumps, weight)
		found := mem.ints.take(len(order))[:0]
		for _, r := range orderRuns(&g) {
			for b := g.runs[r].firstBlock; b != none; b = g.nextBlock[b] {
				found = append(found, int(b))
			}
		}
		if !slices.Equal(found, order) && score(mem, blocks, jumps, found) > score(mem, blocks, jumps, order) {
			copy(order, found)
		}
	}
	return appendCold(order, weight)
}

func orderRuns(g *runGraph) []int32 {
	s := newBlockSorter(g)
	if g.fallsApart() {
		s.runRegions(s)
	}
	s.run(s)
	order := s.concatenate()
	polish(g, order)
	return order
}

type placedRun struct {
	start             int64   // within its chain
	bond              float64 // with the run before it
	chain, prev, next int32
}

type runChain struct {
	mass
	first, last, length int32 // length is zero if the chain is gone
}

type blockSorter struct {
	merger
	*runGraph
	place   []placedRun
	chain   []runChain
	splices []splice // the best for each link
	between []bridge // scratch: the arcs of the link being priced
	trifle  float64  // a gain too small to search for
}

func newBlockSorter(g *runGraph) *blockSorter {
	s := &blockSorter{
		runGraph: g,
		place:    g.mem.placedRuns.take(len(g.runs)),
		chain:    g.mem.runChains.take(len(g.runs)),
		between:  make([]bridge, 0, min(len(g.arcs), 8)),
		merger: newMerger(g.mem, len(g.runs), len(g.arcs), func(i int) (int32, int32) {
			return g.arcs[i].from, g.arcs[i].to
		}),
	}
	s.splices = g.mem.splices.take(len(s.links))
	for _, a := range g.arcs {
		s.trifle += a.fall
	}
	s.trifle *= trifleShare
	for r := range int32(len(g.runs)) {
		s.place[r] = placedRun{chain: r, prev: none, next: none}
		s.chain[r] = runChain{g.runs[r].mass, r, r, 1}
	}
	return s
}

func (s *blockSorter) merge(link, kept, gone int32) {
	sp := s.splices[link]
	x, y := s.chain[sp.host], s.chain[kept+gone-sp.host]
	type piece struct{ first, last int32 }
	guest, head, tail := piece{y.first, y.last}, piece{x.first, x.last}, piece{none, none}
	if sp.cut != none {
		head.last = s.place[sp.cut].prev
		tail = piece{sp.cut, x.last}
	}
	pieces := [...]piece{head, guest, tail}
	switch sp.shape {
	case guestFirst:
		pieces = [...]piece{guest, tail, head}
	case guestLast:
		pieces = [...]piece{tail, head, guest}
	}

	merged := runChain{x.plus(y.mass), pieces[0].first, pieces[0].last, x.length + y.length}
	s.place[merged.first].prev, s.place[merged.first].bond = none, 0
	for _, p := range pieces[1:] {
		if p.first != none {
			s.place[merged.last].next = p.first
			s.place[p.first].prev = merged.last
			s.place[p.first].bond = s.bond(merged.last, p.first)
			merged.last = p.last
		}
	}
	s.place[merged.last].next = none
	var end int64
	for r := merged.first; r != none; r = s.place[r].next {
		s.place[r].chain, s.place[r].start = kept, end
		end += s.runs[r].size
	}
	s.chain[kept] = merged
	s.chain[gone] = runChain{}
}

// concatenate lists the runs of all chains: the entry's, then the densest.
// Chains that were too long to merge still get to fall into each other.
func (s *blockSorter) concatenate() []int32 {
	chains := []ranked{{first: 0}}
	for _, c := range s.chain {
		if c.length > 0 && c.first != 0 {
			chains = append(chains, ranked{c.density(), c.first})
		}
	}
	sortDensestFirst(chains[1:])
	order := s.mem.int32s.take(len(s.runs))[:0]
	done := s.mem.bools.take(len(s.runs))
	for _, c := range chains {
		for r := c.first; r != none && !done[r]; {
			order = append(order, r)
			done[r] = true
			if next := s.place[r].next; next != none {
				r = next
			} else {
				r = s.bestSequel(r, done)
			}
		}
	}
	return order
}

// bestSequel returns the start of the chain that run r most often falls into,
// among those not done, or none.
func (s *blockSorter) bestSequel(r int32, done []bool) int32 {
	sequel, best := int32(none), 0.0
	for _, i := range s.arcsOf(r) {
		a := &s.arcs[i]
		if bonus := s.fallBonus(a); bonus > best && !done[a.to] && s.place[a.to].prev == none {
			sequel, best = a.to, bonus
		}
	}
	return sequel
}
