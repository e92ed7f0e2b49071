// Package probes is the pass that instruments a program: it decides where
// counters go, and describes what they mean.
package probes

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/passes"
	"github.com/gobolt/gobolt/runtime"
)

// Placed is a program with its probes.
type Placed struct {
	Pieces []program.Piece
	// Graphs describe the functions that count, in the order of their counters.
	Graphs   [][]byte
	Counters uint32
	// Targets is about the most pairs of an indirect branch and a target that a run will see.
	Targets uint64
}

// probed is one function, or its gate, with counters numbered from 0.
type probed struct {
	f        *program.Function
	gate     program.Gate
	graph    []byte
	counters uint32
	targets  uint64
}

// placer probes one function after another, reusing its buffers.
type placer struct {
	*survey
	machine runtime.Machine
	builder lift.Builder
	flowGraph
	estimator estimator
	encoded   []byte
}

// Place counts the edges of each free function, and the entries of the others where that is safe.
// It hands each function to assemble and then drops its blocks, as all of them would not fit in memory.
func Place(pool parallel.Pool, p *program.Program, machine runtime.Machine, assemble func(*program.Function)) (*Placed, error) {
	s, err := newSurvey(pool, p)
	if err != nil {
		return nil, err
	}
	order := callersFirst(p)
	s.arrivalsKnown = findArrivals(p, order)
	all := make([]probed, len(order))
	err = parallel.EachWith(pool, len(all), func(pl *placer, i int) error {
		pl.survey, pl.machine = s, machine
		f := order[i]
		if f.Treatment != program.Free {
			all[i] = pl.gate(f)
			return nil
		}
		all[i] = pl.probe(f)
		if err := f.Check(); err != nil {
			return fmt.Errorf("internal error in %s, after placing probes: %w; please report it", f.Name(), err)
		}
		assemble(f)
		f.DropBlocks()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return gather(all), nil
}

// gather numbers the counters through the whole program.
func gather(all []probed) *Placed {
	placed := &Placed{Pieces: make([]program.Piece, 0, len(all)), Graphs: make([][]byte, 0, len(all))}
	for _, one := range all {
		if one.f == nil {
			continue
		}
		piece := program.Piece{Func: one.f, Gate: one.gate, FirstCounter: placed.Counters}
		passes.Align(&piece)
		placed.Pieces, placed.Graphs = append(placed.Pieces, piece), append(placed.Graphs, one.graph)
		placed.Counters += one.counters
		placed.Targets += one.targets
	}
	return placed
}

// encode returns the graph at hand as the profile file holds it.
func (pl *placer) encode() []byte {
	pl.encoded = pl.Graph.Append(pl.encoded[:0])
	return append([]byte(nil), pl.encoded...)
}
