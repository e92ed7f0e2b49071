package probes

import (
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/program"
)

// probe gives a free function its probes.
func (pl *placer) probe(f *program.Graph) probed {
	pl.outline = pl.hasher.Append(pl.outline[:0], f)
	pl.encoded = pl.outline.Append(pl.encoded[:0])
	result := probed{f: f.Function, outline: slices.Clone(pl.encoded)}
	pl.buildGraph(f)
	pl.weighByEarlier()
	pl.avoidExclusive()
	pl.chooseCounted(pl.p.RecoversFromFaults)
	inputBlocks := len(f.Blocks)
	for i, e := range pl.Edges {
		if !e.HasCounter() {
			continue
		}
		s := &pl.sites[i]
		if s.code == nil {
			s.code = pl.counter(s)
		} else {
			result.targets += expectedTargets(f, e)
		}
		if s.kind != inBody {
			pl.makeRoom(f, s)
		}
		result.counters++
	}
	pl.addEdits(f)
	pl.layOut(f, inputBlocks)
	result.graph = pl.encode()
	return result
}

// counter returns the probe for an edge that is not counted by targets.
func (pl *placer) counter(s *site) *isa.Snippet {
	keepFlags := pl.flagsRead(s.live, cautious)
	if code := pl.machine.CountInLoop(keepFlags); code != nil && s.goesBack {
		return code
	}
	return pl.count(keepFlags)
}

// expectedTargets guesses how many targets an indirect branch has.
func expectedTargets(f *program.Graph, e counters.Edge) uint64 {
	const ofCall, mostOfJump = 2, 64
	if e.To != counters.Outside {
		return ofCall
	}
	return ofCall + min(uint64(len(f.Fragments[0].Labels)), mostOfJump)
}

// chooseCounted finds a spanning forest of the greatest weight, by Kruskal's
// method, and marks the other edges to be counted.
//
// Flow that vanishes in a fault is solved as if it had gone along the forest to Outside. With countLate,
// the forest's edges point away from Outside: each node has one that leads in, and none goes back in a loop.
// A fault then takes one from the code that led to it, and never adds one to code that did not run.
func (g *flowGraph) chooseCounted(countLate bool) {
	leader := g.leader[:0]
	for n := range g.Nodes {
		leader = append(leader, n)
	}
	find := func(n counters.Node) counters.Node {
		for leader[n] != n {
			leader[n] = leader[leader[n]]
			n = leader[n]
		}
		return n
	}
	join := func(e *counters.Edge) bool {
		a, b := find(e.From), find(e.To)
		leader[max(a, b)] = min(a, b)
		return a != b
	}
	order := g.keys[:0]
	for i := range g.Edges {
		switch {
		case g.Edges[i].How != counters.Solved:
		case g.sites[i].kind == nowhere:
			join(&g.Edges[i])
		default:
			// Heaviest first: floats that are not negative sort as their bits do.
			order = append(order, sortKey(^math.Float32bits(g.sites[i].weight), i))
		}
	}
	slices.Sort(order)
	g.fed = zeroed(g.fed, int(g.Nodes))
	for n := range g.Nodes {
		g.fed[n] = find(n) == counters.Outside
	}
	for _, key := range order {
		e, s := &g.Edges[uint32(key)], &g.sites[uint32(key)]
		pointsBack := (g.fed[e.To] || s.goesBack) && s.weight != exclusiveWeight
		if countLate && pointsBack || !join(e) {
			e.How = counters.Counted
		} else {
			g.fed[e.To] = true
		}
	}
	g.leader, g.keys = leader, order
}

// sortKey orders by rank, and then by the index, which is its low half.
func sortKey(rank uint32, index int) uint64 { return uint64(rank)<<32 | uint64(index) }

// makeRoom moves the site of a branch's edge into its target, if nothing else leads there, or else into a new block.
func (pl *placer) makeRoom(f *program.Graph, s *site) {
	from := &f.Blocks[s.block]
	e := &from.Next
	if s.kind == onTaken {
		e = &from.Taken
	}
	if e.To != program.Outside && pl.predecessors[e.To] == 1 && !pl.entered[e.To] {
		s.block, s.at = e.To, pl.firstProbeAt(f, e.To)
		return
	}
	onEdge := program.Block{Start: from.Body().End, Fragment: from.Fragment, Exit: program.Goto, Next: *e, Added: true}
	e.To = program.BlockID(len(f.Blocks))
	s.block, s.at = e.To, onEdge.Start
	f.Blocks = append(f.Blocks, onEdge)
}

// addEdits puts the probes in, block by block, which keeps each block's edits together.
func (g *flowGraph) addEdits(f *program.Graph) {
	g.keys, g.counted = g.keys[:0], g.counted[:0]
	for i := range g.Edges {
		if s := &g.sites[i]; g.Edges[i].HasCounter() {
			g.keys = append(g.keys, sortKey(uint32(s.block), len(g.counted)))
			g.counted = append(g.counted, s)
		}
	}
	slices.Sort(g.keys)
	g.edits = slices.Grow(g.edits[:0], len(g.keys))
	f.LendEdits(g.edits)
	for _, key := range g.keys {
		s := g.counted[uint32(key)]
		f.AddEdit(s.block, program.Edit{At: s.at, Code: s.code, Counter: uint32(key)})
	}
}

// layOut keeps the input's order. A new block follows its branch if that fell through, and else goes to the end.
func (g *flowGraph) layOut(f *program.Graph, inputBlocks int) {
	order, last := g.order[:0], g.atEnd[:0]
	for id := range program.BlockID(inputBlocks) {
		order = append(order, id)
		if b := &f.Blocks[id]; b.Exit == program.Branch {
			if int(b.Next.To) >= inputBlocks {
				order = append(order, b.Next.To)
			}
			if int(b.Taken.To) >= inputBlocks {
				last = append(last, b.Taken.To)
			}
		}
	}
	g.order, g.atEnd = append(order, last...), last
	f.Layout[0] = g.order
}
