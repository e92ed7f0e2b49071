package layout

import (
	"cmp"
	"slices"
)

const (
	// maxDegree bounds the arcs of one run. Few more could lie within reach of it.
	maxDegree = 256
	// A run with hubDegree arcs takes no more to other such runs.
	hubDegree = 24
)

// A run is a sequence of blocks that is never cut, because each is the only
// way out of the one before it and has no other way in.
type run struct {
	mass
	firstBlock int32
}

// An arc stands for all jumps from one block to another. It joins blocks at
// first, and runs once those are known.
type arc struct {
	worth
	from, to int32
	// The target starts skew bytes after the source ends if from and to start at one address.
	skew int64
}

// A runGraph is the part of a control-flow graph that ran. Run 0 starts with block 0.
type runGraph struct {
	mem       *memory
	runs      []run
	nextBlock []int32 // in the same run, or none
	arcs      []arc
	incident  []int32 // indexes of arcs, grouped by the run at either end
	bounds    []int32 // of the groups in incident
}

func newRunGraph(mem *memory, blocks []Node, jumps []Jump, weight []float64) runGraph {
	arcs := distinctArcs(mem, blocks, jumps)
	g := runGraph{mem: mem, runs: mem.runs.take(min(len(blocks), 2*len(arcs)+1))[:0]}
	var follows []bool
	g.nextBlock, follows = forcedPairs(mem, len(blocks), arcs)

	runOf, offset := mem.int32s.filled(len(blocks), none), mem.int64s.take(len(blocks))
	// The second round finds cycles of forced pairs, which have no first block.
	for _, cycles := range [...]bool{false, true} {
		for first := range int32(len(blocks)) {
			if weight[first] == 0 || runOf[first] != none || follows[first] != cycles {
				continue
			}
			r := run{firstBlock: first}
			for b := first; b != none; b = g.nextBlock[b] {
				runOf[b] = int32(len(g.runs))
				offset[b] = r.size
				r.mass = r.plus(mass{weight[b], blocks[b].size()})
				if g.nextBlock[b] == first {
					g.nextBlock[b] = none
				}
			}
			g.runs = append(g.runs, r)
		}
	}

	g.arcs = arcs[:0]
	for _, a := range arcs {
		if runOf[a.from] != runOf[a.to] {
			skew := offset[a.to] - offset[a.from] - blocks[a.from].size()
			g.arcs = append(g.arcs, arc{a.worth, runOf[a.from], runOf[a.to], skew})
		}
	}
	g.thinHubs()
	g.indexArcs()
	return g
}

// distinctArcs sums the jumps between each pair of different blocks.
func distinctArcs(mem *memory, blocks []Node, jumps []Jump) []arc {
	firstJump, nextJump := mem.int32s.filled(len(blocks), none), mem.int32s.take(len(jumps))
	count := 0
	for i, j := range slices.Backward(jumps) {
		if taken(blocks, j.From, j.To, j.Count) && j.From != j.To {
			nextJump[i] = firstJump[j.From]
			firstJump[j.From] = int32(i)
			count++
		}
	}
	arcs := mem.arcs.take(count)[:0]
	latestTo := mem.int32s.filled(len(blocks), none)
	for from, first := range firstJump {
		own := int32(len(arcs))
		for i := first; i != none; i = nextJump[i] {
			j := jumps[i]
			if latestTo[j.To] < own {
				latestTo[j.To] = int32(len(arcs))
				arcs = append(arcs, arc{from: int32(from), to: int32(j.To)})
			}
			a, w := &arcs[latestTo[j.To]], j.worth()
			a.fall += w.fall
			a.near += w.near
		}
	}
	return arcs
}

// traffic describes the arcs into and out of a block.
type traffic struct {
	in, out                 int32
	heaviestIn, heaviestOut float64
}

// forcedPairs returns the block that must follow each block, or none, and
// whether each block follows another.
func forcedPairs(mem *memory, blocks int, arcs []arc) (next []int32, follows []bool) {
	traffic := mem.traffic.take(blocks)
	for _, a := range arcs {
		from, to := &traffic[a.from], &traffic[a.to]
		from.out = from.out + 1
		from.heaviestOut = max(from.heaviestOut, a.fall)
		to.in = to.in + 1
		to.heaviestIn = max(to.heaviestIn, a.fall)
	}
	next = mem.int32s.filled(blocks, none)
	follows = mem.bools.take(blocks)
	for _, a := range arcs {
		from, to := &traffic[a.from], &traffic[a.to]
		// An arc that is lighter than those around it may be the place to open a loop.
		weakest := a.fall < min(from.heaviestIn, to.heaviestOut)
		if from.out == 1 && to.in == 1 && a.to != 0 && a.fall > a.near && !weakest {
			next[a.from] = a.to
			follows[a.to] = true
		}
	}
	return next, follows
}

// thinHubs drops the lightest arcs of runs that have too many.
func (g *runGraph) thinHubs() {
	if len(g.arcs) <= hubDegree {
		return
	}
	degree := g.mem.int32s.take(len(g.runs))
	for _, a := range g.arcs {
		degree[a.from]++
		degree[a.to]++
	}
	if slices.Max(degree) <= hubDegree {
		return
	}
	slices.SortFunc(g.arcs, func(a, b arc) int {
		if a.fall != b.fall {
			return cmp.Compare(b.fall, a.fall)
		}
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to), cmp.Compare(a.skew, b.skew))
	})
	clear(degree)
	kept := g.arcs[:0]
	for _, a := range g.arcs {
		if from, to := degree[a.from], degree[a.to]; max(from, to) < maxDegree && min(from, to) < hubDegree {
			degree[a.from]++
			degree[a.to]++
			kept = append(kept, a)
		}
	}
	g.arcs = kept
}

func (g *runGraph) indexArcs() {
	g.bounds = g.mem.int32s.take(len(g.runs) + 1)
	for _, a := range g.arcs {
		g.bounds[a.from]++
		g.bounds[a.to]++
	}
	for r := range g.runs {
		g.bounds[r+1] += g.bounds[r]
	}
	g.incident = g.mem.int32s.take(2 * len(g.arcs))
	for i, a := range g.arcs {
		for _, r := range [...]int32{a.from, a.to} {
			g.bounds[r]--
			g.incident[g.bounds[r]] = int32(i)
		}
	}
}

// arcsOf returns the indexes of the arcs into and out of a run.
func (g *runGraph) arcsOf(r int32) []int32 { return g.incident[g.bounds[r]:g.bounds[r+1]] }

// fallBonus returns what an arc earns beyond nearness if its target's run comes
// right after its source's.
func (g *runGraph) fallBonus(a *arc) float64 {
	if a.skew+g.runs[a.from].size != 0 {
		return 0
	}
	return a.fall - a.near
}

// bond returns the fall-through bonus of putting run to right after run from.
func (g *runGraph) bond(from, to int32) float64 {
	arcs := g.arcsOf(from)
	if other := g.arcsOf(to); len(other) < len(arcs) {
		arcs = other
	}
	var bonus float64
	for _, i := range arcs {
		if a := &g.arcs[i]; a.from == from && a.to == to {
			bonus += g.fallBonus(a)
		}
	}
	return bonus
}
