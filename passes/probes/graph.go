package probes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/program"
)

// The flow graph has a node for each block, and one for all that is outside.
// Two kinds of edge can have no probe: those by which control enters, and those
// by which it vanishes in a call that does not return. With the latter, counts
// stay exact across exit, longjmp and exceptions. Blocks are cut so that no node
// has two such edges; they then form a star, which fits in any spanning tree.

// flowGraph is the graph of one function, with where each edge could be counted.
type flowGraph struct {
	counters.Graph
	sites []site // by edge
	// By block:
	entered, arrived []bool
	predecessors     []int32

	// Scratch space:
	inflow       []float32
	leader       []counters.Node
	fed          []bool // by node: an edge of the tree leads to it, or it is joined to the outside
	keys         []uint64
	counted      []*site
	edits        []program.Edit
	order, atEnd []program.BlockID
}

// site is where an edge's probe would go.
type site struct {
	block program.BlockID
	kind  siteKind
	// weight is how often the probe is expected to run.
	weight float32
	at     addr.In      // if kind is inBody
	live   addr.In      // the flags matter as they do there
	code   *isa.Snippet // if the edge is counted by targets
	// goesBack says that the edge leads to a block that is no later in reverse postorder.
	goesBack bool
}

type siteKind uint8

const (
	nowhere siteKind = iota
	inBody
	onTaken
	onNext
)

func (g *flowGraph) add(e counters.Edge, s site) {
	if len(g.sites) == cap(g.sites) {
		// append's smaller steps would leave far more garbage.
		g.Edges, g.sites = slices.Grow(g.Edges, len(g.Edges)), slices.Grow(g.sites, len(g.sites))
	}
	g.Edges = append(g.Edges, e)
	g.sites = append(g.sites, s)
}

func nodeOf(id program.BlockID) counters.Node { return counters.Node(id + 1) } // Outside maps to Outside

func (pl *placer) buildGraph(f *program.Graph) {
	pl.reset(counters.Node(len(f.Blocks) + 1))
	pl.entered, pl.predecessors = zeroed(pl.entered, len(f.Blocks)), zeroed(pl.predecessors, len(f.Blocks))
	pl.arrived = zeroed(pl.arrived, len(f.Blocks))
	for id := range f.Blocks {
		b := &f.Blocks[id]
		for e := range b.Edges {
			if e.To != program.Outside {
				pl.predecessors[e.To]++
			}
		}
		const entering = program.FromOutside | program.ByTable | program.ByPointer | program.ByAddress
		pl.entered[id] = id == 0 || b.RefKinds&entering != 0 || pl.isFallenInto(f, b)
		if pl.entered[id] {
			e := counters.Edge{To: nodeOf(program.BlockID(id)), Target: b.Start}
			if id == 0 && pl.arrivalsKnown[f.Fragments[0].Index] || id > 0 && b.RefKinds&program.FromOutside == 0 && pl.countsAllJumps(f, b) {
				e.How = counters.Arrived
			}
			pl.arrived[id] = e.How == counters.Arrived
			pl.add(e, site{})
		}
	}
	frequency := pl.estimator.estimate(f, pl.entered)
	for id := range f.Blocks {
		w := blockWalk{placer: pl, f: f, id: program.BlockID(id), b: &f.Blocks[id], weight: frequency[id]}
		w.walk()
	}
}

func (g *flowGraph) reset(nodes counters.Node) {
	g.Nodes, g.Edges, g.Calls, g.sites = nodes, g.Edges[:0], g.Calls[:0], g.sites[:0]
}

// countsAllJumps reports whether the table of targets sees all that enter a block that is no entry.
func (pl *placer) countsAllJumps(f *program.Graph, b *program.Block) bool {
	// An empty block may share its address with the next.
	return pl.p.HasStartUp && !pl.p.StackIsTight && b.BodySize > 0 && b.Start != f.Fragments[b.Fragment].Start && !mayRunOldCopy(pl.p, f.Function)
}

func (pl *placer) isFallenInto(f *program.Graph, b *program.Block) bool {
	frag := f.Fragments[b.Fragment]
	return b.Start == frag.Start && frag.Index > 0 && pl.p.Fragments[frag.Index-1].Falls && pl.p.Fragments[frag.Index-1].Func != f.Function
}

func zeroed[T bool | int32 | uint8 | float32](s []T, n int) []T {
	return append(s[:0], make([]T, n)...)
}

// blockWalk adds the nodes and edges of one block.
type blockWalk struct {
	*placer
	f      *program.Graph
	id     program.BlockID
	b      *program.Block
	weight float32

	node counters.Node
	// anchored says that the node has an edge without a site, and stopped that this is a way out.
	anchored, stopped bool
}

func (w *blockWalk) walk() {
	w.node = nodeOf(w.id)
	w.anchored = w.entered[w.id] && !w.arrived[w.id]
	frag, end := w.f.Fragments[w.b.Fragment], w.b.Body().End
	w.stickToLandingMark()
	inst, last := &w.walked, w.b.Start
	for at := w.b.Start; at < end; at += addr.In(inst.Len) {
		if len(frag.Bundles) == 0 {
			at = frag.Start + w.marks[frag.Index].next(at-frag.Start, end-frag.Start)
		} else if bundle := frag.BundleAt(at); bundle != nil {
			last = at
			if !w.passBundle(frag, bundle) {
				return
			}
			at, inst.Len = bundle.End, 0
			continue
		}
		code := frag.Bytes(at)
		w.p.Arch.Decode(code, at, inst)
		// No probe fits behind the last instruction of a sticky block.
		sticks := w.b.Sticky && at+addr.In(inst.Len) == end
		last = at
		switch {
		case inst.Flow == isa.Call && !w.inline.IsThunk(inst.Target):
			stops := w.callMayStop(inst.Target)
			w.cutIf(w.stopped || w.anchored && (stops || sticks) || w.p.RecoversFromFaults, at)
			w.Calls = append(w.Calls, counters.Call{Node: w.node, Source: at, Target: inst.Target})
			w.stopIf(stops && !sticks)
		case inst.Flow == isa.Call || inst.Flow == isa.IndirectCall:
			w.Nodes++
			w.indirect(code, at, inst, w.Nodes-1)
			w.node, w.anchored, w.stopped = w.Nodes-1, false, false
			w.stopIf(!sticks && w.p.MayGrow)
		case inst.Flow == isa.IndirectJump:
			w.indirect(code, at, inst, counters.Outside)
			return
		case inst.Flow == isa.Return:
			w.add(counters.Edge{From: w.node, Source: at}, w.before(at))
			return
		case w.stopsAt(code, inst):
			w.cutIf(w.anchored, at)
			w.stopIf(true)
			w.Edges[len(w.Edges)-1].Source = at
		}
	}
	if w.b.JumpSize > 0 {
		last = end
	}
	w.leave(last)
}

// passBundle treats a bundle as one instruction, and reports whether control goes on behind it.
func (w *blockWalk) passBundle(frag *program.InputFragment, bundle *program.Bundle) bool {
	if bundle.Traits&program.BundleFirst != 0 {
		return true
	}
	ends := w.b.Exit == program.Stop && bundle.End >= w.b.Body().End-addr.In(w.p.Arch.TrapSize())
	sticks := w.b.Sticky && bundle.End == w.b.Body().End
	leaves := bundle.Traits&program.BundleLeaves != 0
	var inst isa.Inst
	if ends && bundle.Traits == 0 && w.inline != nil {
		code := frag.Bytes(bundle.Start)
		w.p.Arch.Decode(code, bundle.Start, &inst)
		if inst.Flow == isa.Jump && w.inline.IsThunk(inst.Target) {
			w.indirect(code, bundle.Start, &inst, counters.Outside)
			return false
		}
	}
	var transfers []counters.Call
	for at := bundle.Start; at < bundle.End; at += addr.In(inst.Len) {
		w.p.Arch.Decode(frag.Bytes(at), at, &inst)
		switch inst.Flow {
		case isa.Call, isa.Jump:
			if to := w.p.FragmentAt(inst.Target); to != nil && to.Func != w.f.Function && to.Start == inst.Target && bundle.Traits&program.BundleRewritten == 0 {
				transfers = append(transfers, counters.Call{Source: at, Target: inst.Target})
			}
			leaves = leaves || inst.Flow == isa.Jump
		case isa.Branch, isa.IndirectJump, isa.Return:
			leaves = true
		}
	}
	w.cutIf(w.stopped && len(transfers) > 0 || w.anchored && !ends && (leaves || sticks), bundle.Start)
	for _, call := range transfers {
		call.Node = w.node
		w.Calls = append(w.Calls, call)
	}
	if ends {
		w.add(counters.Edge{From: w.node, Source: bundle.Start}, w.before(bundle.Start))
	}
	w.stopIf(leaves && !sticks && !ends)
	return !ends
}

// stickToLandingMark keeps the mark behind a call that returns twice where it is.
func (w *blockWalk) stickToLandingMark() {
	b := w.b
	if (b.Last == isa.Call || b.Last == isa.IndirectCall) && b.Exit == program.Goto && b.PadSize == 0 && b.Next.To == w.id+1 {
		b.Sticky = b.Sticky || w.firstProbeAt(w.f, b.Next.To) != b.Next.Target && w.f.Blocks[b.Next.To].RefKinds == 0
	}
}

func (w *blockWalk) before(at addr.In) site {
	return site{block: w.id, kind: inBody, at: at, live: at, weight: w.weight}
}

// cutIf starts a new node at an instruction.
func (w *blockWalk) cutIf(needed bool, at addr.In) {
	if needed {
		w.add(counters.Edge{From: w.node, To: w.Nodes}, w.before(at))
		w.node, w.anchored, w.stopped = w.Nodes, false, false
		w.Nodes++
	}
}

func (w *blockWalk) stopIf(mayStop bool) {
	if mayStop {
		w.add(counters.Edge{From: w.node}, site{})
		w.anchored, w.stopped = true, true
	}
}

func (w *blockWalk) indirect(code []byte, at addr.In, branch *isa.Inst, to counters.Node) {
	e, s := counters.Edge{From: w.node, To: to}, w.before(at)
	if w.p.HasStartUp {
		s.code = w.machine.CountTarget(code, at)
	} else if w.inline != nil && !w.carriesFlags(at, branch) {
		s.code = w.inline.Count(code, at, branch)
	}
	if s.code != nil {
		e.Source, e.How = at, counters.ByTargets
	}
	w.add(e, s)
}

// carriesFlags reports whether the flags may be in use across an indirect branch. No function takes any from its caller.
func (w *blockWalk) carriesFlags(at addr.In, branch *isa.Inst) bool {
	if branch.Flow == isa.Call || branch.Flow == isa.IndirectCall {
		return w.flagsRead(at+addr.In(branch.Len), sureOnly)
	}
	return slices.ContainsFunc(w.f.Blocks[1:], func(b program.Block) bool {
		return b.RefKinds&(program.ByTable|program.ByPointer|program.ByAddress) != 0 && w.flagsRead(b.Start, sureOnly)
	})
}

// leave adds the edges from the block's end, whose last instruction is at source.
func (w *blockWalk) leave(source addr.In) {
	b := w.b
	edge := func(e *program.Edge) counters.Edge {
		// A function that makes calls starts by building its frame, so no loop of its own leads there.
		restarts := w.p.RestartsFunctions && e.To == 0 && len(w.Calls) > 0
		if e.Target == 0 || restarts {
			return counters.Edge{From: w.node, To: nodeOf(e.To)}
		}
		return counters.Edge{From: w.node, To: nodeOf(e.To), Source: source, Target: e.Target}
	}
	goesBack := func(e *program.Edge) bool {
		return e.To != program.Outside && w.estimator.rank[e.To] <= w.estimator.rank[w.id]
	}
	switch {
	case b.Exit == program.Branch:
		share := w.estimator.takenShare(w.f, w.id)
		w.add(edge(&b.Taken), site{block: w.id, kind: onTaken, live: b.Taken.Target, weight: w.weight * share * takenCost, goesBack: goesBack(&b.Taken)})
		w.add(edge(&b.Next), site{block: w.id, kind: onNext, live: b.Next.Target, weight: w.weight * (1 - share), goesBack: goesBack(&b.Next)})
	case b.Sticky:
		w.add(edge(&b.Next), site{})
	case b.Exit == program.Goto:
		s := w.before(b.Body().End)
		s.live = b.Next.Target
		s.goesBack = goesBack(&b.Next)
		w.add(edge(&b.Next), s)
	case !w.stopped:
		w.add(counters.Edge{From: w.node, Source: source}, w.before(b.Body().End))
	}
}

// takenCost makes a probe on a taken branch dearer, as it may need a jump of its own.
const takenCost = 1.1

// firstProbeAt returns the first place in a block where a probe may go: behind
// a landing mark, and behind nops at an entry, which may be there to be patched.
func (pl *placer) firstProbeAt(f *program.Graph, id program.BlockID) addr.In {
	b := &f.Blocks[id]
	inst := &pl.inst
	at, frag := b.Start, f.Fragments[b.Fragment]
	for ; at < b.Body().End; at += addr.In(inst.Len) {
		pl.p.Arch.Decode(frag.Bytes(at), at, inst)
		if inst.Flow != isa.LandingMark && (inst.Flow != isa.Nop || id != 0) || frag.BundleAt(at) != nil {
			break
		}
	}
	return at
}
