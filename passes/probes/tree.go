package probes

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/countfile"
	"github.com/gobolt/gobolt/internal/program"
)

// probe gives a free function its blocks and its probes.
func (pl *placer) probe(f *program.Function) probed {
	pl.builder.LendBlocks(pl.p, f)
	pl.outline = pl.hasher.Append(pl.outline[:0], f)
	pl.encoded = pl.outline.Append(pl.encoded[:0])
	result := probed{f: f, outline: slices.Clone(pl.encoded)}
	pl.buildGraph(f)
	pl.avoidExclusive()
	pl.chooseCounted()
	inputBlocks := len(f.Blocks)
	for i, e := range pl.Edges {
		if !e.HasCounter() {
			continue
		}
		s := &pl.sites[i]
		if s.code == nil {
			s.code = pl.machine.Count(pl.flagsRead(s.live, cautious))
		} else {
			result.targets += expectedTargets(f, e)
		}
		if s.kind != inBody {
			pl.makeRoom(f, s)
		}
		result.counters++
	}
	addEdits(f, pl.Edges, pl.sites)
	layOut(f, inputBlocks)
	result.graph = pl.encode()
	return result
}

// expectedTargets guesses how many targets an indirect branch has.
func expectedTargets(f *program.Function, e countfile.Edge) uint64 {
	const ofCall, mostOfJump = 2, 64
	if e.To != countfile.Outside {
		return ofCall
	}
	return ofCall + min(uint64(len(f.Parts[0].Labels)), mostOfJump)
}

// chooseCounted finds a spanning forest of the greatest weight, by Kruskal's
// method, and marks the other edges to be counted.
func (g *flowGraph) chooseCounted() {
	leader := make([]countfile.Node, g.Nodes)
	for n := range leader {
		leader[n] = countfile.Node(n)
	}
	find := func(n countfile.Node) countfile.Node {
		for leader[n] != n {
			leader[n] = leader[leader[n]]
			n = leader[n]
		}
		return n
	}
	join := func(e *countfile.Edge) bool {
		a, b := find(e.From), find(e.To)
		leader[max(a, b)] = min(a, b)
		return a != b
	}
	order := make([]int32, 0, len(g.Edges))
	for i := range g.Edges {
		switch {
		case g.Edges[i].How != countfile.Solved:
		case g.sites[i].kind == nowhere:
			join(&g.Edges[i])
		default:
			order = append(order, int32(i))
		}
	}
	slices.SortFunc(order, func(i, j int32) int {
		return cmp.Or(cmp.Compare(g.sites[j].weight, g.sites[i].weight), cmp.Compare(i, j))
	})
	for _, i := range order {
		if !join(&g.Edges[i]) {
			g.Edges[i].How = countfile.Counted
		}
	}
}

// makeRoom moves the site of a branch's edge into its target, if nothing else leads there, or else into a new block.
func (pl *placer) makeRoom(f *program.Function, s *site) {
	from := &f.Blocks[s.block]
	e := &from.Next
	if s.kind == onTaken {
		e = &from.Taken
	}
	if e.To != program.Outside && pl.predecessors[e.To] == 1 && !pl.entered[e.To] {
		s.block, s.at = e.To, firstProbeAt(pl.p.Arch, f, e.To)
		return
	}
	onEdge := program.Block{Start: from.Body().End, Part: from.Part, Exit: program.Goto, Next: *e, Added: true}
	e.To = program.BlockID(len(f.Blocks))
	s.block, s.at = e.To, onEdge.Start
	f.Blocks = append(f.Blocks, onEdge)
}

// addEdits puts the probes in, block by block, which keeps each block's edits together.
func addEdits(f *program.Function, edges []countfile.Edge, sites []site) {
	type probe struct {
		*site
		counter uint32
	}
	var probes []probe
	for i, e := range edges {
		if e.HasCounter() {
			probes = append(probes, probe{&sites[i], uint32(len(probes))})
		}
	}
	slices.SortStableFunc(probes, func(a, b probe) int { return cmp.Compare(a.block, b.block) })
	f.ReserveEdits(len(probes))
	for _, p := range probes {
		f.AddEdit(p.block, program.Edit{At: p.at, Code: p.code, Counter: p.counter})
	}
}

// layOut keeps the input's order. A new block follows its branch if that fell through, and else goes to the end.
func layOut(f *program.Function, inputBlocks int) {
	order := make([]program.BlockID, 0, len(f.Blocks))
	var last []program.BlockID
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
	f.Layout[0] = append(order, last...)
}
