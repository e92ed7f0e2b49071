// Package metrics says what a profile predicts for a layout.
package metrics

import (
	"math/bits"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

const (
	lineSize = 64
	pageSize = 4096
)

// Footprint is what the code that ran costs in one layout.
type Footprint struct {
	// HotBytes is the size of the cache lines that hold it, and HotPages the number of pages.
	HotBytes, HotPages uint64
	Executed
}

// Prediction is what runs in one layout. It needs no blocks, so they may be dropped before there is a map.
// It has the functions that ran, in the program's order.
type Prediction []Function

// Function is what runs in one function.
type Function struct {
	// Weighted says that its blocks have counts, and so that Executed and Hot are known. Else only Bytes is.
	Weighted bool
	Executed
	Hot []HotBlock
	// Bytes is how many bytes of it were executed.
	Bytes uint64

	*program.Function
}

// HotBlock is the input's code of a block that ran.
type HotBlock struct {
	addr.Range
	Count uint64
}

// Of returns the prediction for the function at a position in Program.Functions.
func (pr Prediction) Of(index int) Function {
	if i, ran := slices.BinarySearchFunc(pr, index, func(f Function, index int) int { return f.Index - index }); ran {
		return pr[i]
	}
	return Function{}
}

// Before predicts for the input's layout.
func Before(pool parallel.Pool, p *program.Program, counts *program.Counts) (Prediction, error) {
	ran := 0
	for _, heat := range counts.Heats {
		if heat.Ran {
			ran++
		}
	}
	all := make([]Function, 0, ran)
	for _, f := range p.Functions {
		if heat := counts.Of(f); heat.Ran {
			all = append(all, Function{Weighted: heat.Weighted(), Bytes: heat.Bytes, Function: f})
		}
	}
	return predict(pool, p, all, func(f *program.Function) *program.Graph { return counts.Of(f).Graph }, (*counter).inInput)
}

// After predicts for the layout of a plan. A function that keeps its old shape keeps its figures.
func (before Prediction) After(pool parallel.Pool, plan *program.Plan) (Prediction, error) {
	graphs := make([]*program.Graph, len(plan.Functions))
	for _, outFrag := range plan.OutputFragments {
		if outFrag.Graph != nil {
			graphs[outFrag.Graph.Index] = outFrag.Graph
		}
	}
	return predict(pool, plan.Program, slices.Clone(before), func(f *program.Function) *program.Graph { return graphs[f.Index] }, (*counter).inLayout)
}

// predict counts anew the weighted functions that have a graph.
func predict(pool parallel.Pool, p *program.Program, all []Function, graphOf func(*program.Function) *program.Graph,
	count func(*counter, *program.Program, *program.Graph, Executed) Executed) (Prediction, error) {
	type scratch struct {
		counter
		hot []HotBlock
	}
	return all, parallel.EachWith(pool, len(all), func(s *scratch, i int) error {
		one := &all[i]
		graph := graphOf(one.Function)
		if graph == nil || !one.Weighted {
			return nil
		}
		one.Executed = count(&s.counter, p, graph, one.Executed)
		s.hot = s.hot[:0]
		for id := range graph.Blocks {
			if b := &graph.Blocks[id]; b.Count > 0 && b.Code().Size() > 0 {
				s.hot = append(s.hot, HotBlock{b.Code(), b.Count})
			}
		}
		if !slices.Equal(one.Hot, s.hot) {
			one.Hot = slices.Clone(s.hot)
		}
		return nil
	})
}

// Footprint is the cost with the code where a map has it.
func (pr Prediction) Footprint(m *addrmap.Map) Footprint {
	var result Footprint
	const linesPerPage = pageSize / lineSize
	pages := map[addr.Out]uint64{} // with a bit for each line that runs
	latest := ^addr.Out(0)
	touch := func(first, last addr.Out) {
		for line := first / lineSize; line <= last/lineSize; line++ {
			if line != latest {
				pages[line/linesPerPage] |= 1 << (line % linesPerPage)
				latest = line
			}
		}
	}
	for _, one := range pr {
		result.add(one.Executed)
		if !one.Weighted {
			start := m.Entry(one.Entry())
			touch(start, start+addr.Out(one.Fragments[0].Size())-1)
		}
		for _, r := range one.Hot {
			touch(m.Exact(r.Start), m.End(r.End)-1)
		}
	}
	for _, lines := range pages {
		result.HotBytes += uint64(bits.OnesCount64(lines)) * lineSize
	}
	result.HotPages = uint64(len(pages))
	return result
}
