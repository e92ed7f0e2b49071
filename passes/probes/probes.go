// Package probes is the pass that instruments a program: it decides where
// counters go, and describes what they mean.
package probes

import (
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile/blockhash"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/passes"
	"github.com/gobolt/gobolt/runtime"
)

// Placed is a plan that gives a program its probes.
type Placed struct {
	// Plan has no counter numbers yet, since functions may still have to be left as they were.
	Plan *program.Plan

	sharded bool
	byIndex []*probed // of the function
}

// Numbered is a plan whose counters have their numbers, and what these mean.
type Numbered struct {
	Plan *program.Plan
	Description
}

// Description says what the counters mean.
type Description struct {
	// Graphs describe the functions that count, in the order of their counters.
	Graphs, Outlines [][]byte
	Counters         uint32
	// Targets is about the most pairs of an indirect branch and a target that a run will see.
	Targets uint64
	// Sharded says that the probes count by processor.
	Sharded bool
}

// Assembler is what turns blocks into code.
type Assembler interface {
	Assemble(*program.Plan, *program.Graph)
	EntrySize(*program.Graph) uint64
}

// probed is one function, or its entry thunk, with counters numbered from 0.
type probed struct {
	f *program.Function
	// unassembled is the graph of an entry thunk, which is assembled once it is known how far it may have to jump.
	unassembled *program.Graph
	thunk       program.EntryThunk
	graph       []byte
	outline     []byte
	counters    uint32
	targets     uint64
	outFrags    int
}

// placer probes one function after another, reusing its buffers.
type placer struct {
	flagReader
	machine runtime.Machine
	inline  *runtime.InlineTargets
	count   func(keepFlags bool) *isa.Snippet
	earlier Earlier
	builder lift.Builder
	flowGraph
	estimator estimator
	hasher    *blockhash.Hasher
	outline   blockhash.Function
	encoded   []byte
}

// mostGrowth is how many times larger probes make a whole program at worst.
const mostGrowth = 8

// Place counts the edges of each free function, and the entries of the others where that is safe.
// It assembles each function and then drops its blocks, as all of them would not fit in memory.
// inline counts indirect targets where there is no runtime, and may be nil.
func Place(pool parallel.Pool, p *program.Program, machine runtime.Machine, inline *runtime.InlineTargets, asm Assembler, earlier Earlier) (*Placed, error) {
	var size uint64
	for _, f := range p.Functions {
		size += f.Size()
	}
	p = withinReach(p, mostGrowth*size)
	plan := program.NewPlan(p)
	var s *survey
	var order []*program.Function
	var arrivalsKnown []bool
	var hasher *blockhash.Hasher
	err := parallel.All(pool,
		func() (err error) {
			s, err = newSurvey(pool, p)
			return err
		},
		func() error {
			order = callersFirst(p)
			arrivalsKnown = findArrivals(p, order)
			hasher = blockhash.NewHasher(p)
			return nil
		})
	if err != nil {
		return nil, err
	}
	for _, f := range p.Functions {
		if takesProbes(p, machine, f) {
			plan.Moves[f.Index].Kind = program.Reshaped
		}
	}
	s.arrivalsKnown = arrivalsKnown
	if p.MovesTogether && p.Far == program.AllFar {
		order = calledByRestLast(plan, order)
		clear(s.arrivalsKnown) // callers no longer come first
	}
	sharded := machine.CountSharded(false) != nil && s.mayShard()
	count := machine.Count
	if sharded {
		count = machine.CountSharded
	}
	all := make([]probed, len(order))
	err = parallel.EachWith(pool, len(all), func(pl *placer, i int) error {
		pl.survey, pl.machine, pl.hasher = s, machine, hasher
		pl.count, pl.inline, pl.earlier = count, inline, earlier
		if !plan.Moves.Has(order[i]) {
			if p.MayGrow && !p.MovesTogether {
				all[i] = pl.thunk(order[i])
			}
			return nil
		}
		f := pl.builder.Sketch(p, order[i])
		all[i] = pl.probe(f)
		if p.FixedEntries {
			passes.KeepWithinRoom(p, f, asm.EntrySize)
		}
		all[i].outFrags = len(f.Layout)
		if err := f.Check(); err != nil {
			return fmt.Errorf("internal error in %s, after placing probes: %w; please report it", f.Name(), err)
		}
		asm.Assemble(plan, f)
		return nil
	})
	if err != nil {
		return nil, err
	}
	placed := gather(plan, all)
	passes.MoveRest(plan)
	placed.sharded = sharded
	return placed, nil
}

func takesProbes(p *program.Program, machine runtime.Machine, f *program.Function) bool {
	if f.Treatment != program.Free || !p.MayGrow && f.Fragments[0].NoProbes {
		return false
	}
	return !slices.ContainsFunc(f.Fragments, func(frag *program.InputFragment) bool {
		return !machine.Suits(frag.Bytes(frag.Start)[:frag.Size()])
	})
}

func gather(plan *program.Plan, all []probed) *Placed {
	plan.OutputFragments = make([]program.OutputFragment, 0, len(all))
	placed := &Placed{Plan: plan, byIndex: make([]*probed, len(plan.Functions))}
	for i := range all {
		one := &all[i]
		for index := range one.outFrags {
			outFrag := program.OutputFragment{Func: one.f, Graph: one.unassembled, Index: index, EntryThunk: one.thunk}
			passes.Align(plan.Program, &outFrag)
			plan.OutputFragments = append(plan.OutputFragments, outFrag)
			placed.byIndex[one.f.Index] = one
		}
	}
	return placed
}

// CountersOf is the number of counters that a function with probes takes.
func (placed *Placed) CountersOf(f *program.Function) int {
	return int(placed.byIndex[f.Index].counters)
}

// Number numbers the counters of what is left of the plan.
func (placed *Placed) Number(trimmed *program.Plan) *Numbered {
	n := &Numbered{Plan: trimmed.Clone()}
	n.Sharded = placed.sharded
	n.Graphs, n.Outlines = make([][]byte, 0, len(placed.byIndex)), make([][]byte, 0, len(placed.byIndex))
	var first uint32
	for i := range n.Plan.OutputFragments {
		outFrag := &n.Plan.OutputFragments[i]
		if outFrag.Func != nil && outFrag.Index == 0 {
			one := placed.byIndex[outFrag.Func.Index]
			first = n.Counters
			n.Graphs = append(n.Graphs, one.graph)
			n.Outlines = append(n.Outlines, one.outline)
			n.Counters += one.counters
			n.Targets += one.targets
		}
		outFrag.FirstCounter = first
	}
	return n
}

// encode returns the graph at hand as the profile file holds it.
func (pl *placer) encode() []byte {
	pl.encoded = pl.Graph.Append(pl.encoded[:0])
	return append([]byte(nil), pl.encoded...)
}
