// Package probes is the pass that instruments a program: it decides where
// counters go, and describes what they mean.
package probes

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/outline"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/passes"
	"github.com/gobolt/gobolt/runtime"
)

// Placed is a program with its probes.
type Placed struct {
	// Pieces are all code that moves. Functions may be left as they were, until Number is called.
	Pieces []program.Piece
	// Graphs describe the functions that count, in the order of their counters.
	Graphs, Outlines [][]byte
	Counters         uint32
	// Targets is about the most pairs of an indirect branch and a target that a run will see.
	Targets uint64

	byEntry map[addr.In]*probed
}

// Assembler is what turns blocks into code.
type Assembler interface {
	Assemble(*program.Function)
	EntrySize(*program.Function) uint64
}

// probed is one function, or its gate, with counters numbered from 0.
type probed struct {
	f        *program.Function
	gate     program.Gate
	graph    []byte
	outline  []byte
	counters uint32
	targets  uint64
	pieces   int
}

// placer probes one function after another, reusing its buffers.
type placer struct {
	flagReader
	machine runtime.Machine
	builder lift.Builder
	flowGraph
	estimator estimator
	hasher    *outline.Hasher
	outline   outline.Function
	encoded   []byte
	walked    isa.Inst
}

// mostGrowth is how many times larger probes make a whole program at worst.
const mostGrowth = 8

// Place counts the edges of each free function, and the entries of the others where that is safe.
// It assembles each function and then drops its blocks, as all of them would not fit in memory.
func Place(pool parallel.Pool, p *program.Program, machine runtime.Machine, asm Assembler) (*Placed, error) {
	var size uint64
	for _, f := range p.Functions {
		size += f.Size()
	}
	passes.PlanReach(p, mostGrowth*size)
	s, err := newSurvey(pool, p)
	if err != nil {
		return nil, err
	}
	for _, f := range p.Functions {
		f.Moves = f.Treatment == program.Free && !(p.Confined && f.Parts[0].NoProbes)
	}
	order := callersFirst(p)
	s.arrivalsKnown = findArrivals(p, order)
	all, hasher := make([]probed, len(order)), outline.NewHasher(p)
	err = parallel.EachWith(pool, len(all), func(pl *placer, i int) error {
		pl.survey, pl.machine, pl.hasher = s, machine, hasher
		f := order[i]
		switch {
		case p.Confined && (f.Treatment != program.Free || f.Parts[0].NoProbes):
			return nil
		case f.Treatment != program.Free:
			all[i] = pl.gate(f)
			return nil
		}
		if all[i] = pl.probe(f); p.InPlace() {
			passes.KeepWithinRoom(p, f, asm.EntrySize)
		}
		all[i].pieces = len(f.Layout)
		if err := f.Check(); err != nil {
			return fmt.Errorf("internal error in %s, after placing probes: %w; please report it", f.Name(), err)
		}
		asm.Assemble(f)
		f.DropBlocks()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return gather(p, all), nil
}

func gather(p *program.Program, all []probed) *Placed {
	placed := &Placed{Pieces: make([]program.Piece, 0, len(all)), byEntry: make(map[addr.In]*probed, len(all))}
	for i := range all {
		one := &all[i]
		for index := range one.pieces {
			piece := program.Piece{Func: one.f, Index: index, Gate: one.gate}
			passes.Align(p, &piece)
			placed.Pieces, placed.byEntry[one.f.Entry()] = append(placed.Pieces, piece), one
		}
	}
	return placed
}

// CountersOf is the number of counters that a function with probes takes.
func (placed *Placed) CountersOf(f *program.Function) int {
	return int(placed.byEntry[f.Entry()].counters)
}

// Number numbers the counters through all of Pieces, and sets the other fields.
func (placed *Placed) Number() {
	var first uint32
	for i := range placed.Pieces {
		piece := &placed.Pieces[i]
		if piece.Index == 0 {
			one := placed.byEntry[piece.Func.Entry()]
			first, placed.Graphs = placed.Counters, append(placed.Graphs, one.graph)
			placed.Outlines = append(placed.Outlines, one.outline)
			placed.Counters += one.counters
			placed.Targets += one.targets
		}
		piece.FirstCounter = first
	}
	placed.byEntry = nil
}

// encode returns the graph at hand as the profile file holds it.
func (pl *placer) encode() []byte {
	pl.encoded = pl.Graph.Append(pl.encoded[:0])
	return append([]byte(nil), pl.encoded...)
}
