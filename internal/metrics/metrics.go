// Package metrics says what a profile predicts for a layout.
package metrics

import (
	"fmt"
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

// Function is what runs in one function, if its blocks have counts.
type Function struct {
	Executed
	Hot []HotBlock

	f     *program.Function
	index int
}

// HotBlock is the input's code of a block that ran.
type HotBlock struct {
	addr.Range
	Count uint64
}

// Of returns the prediction for the function at a position in Program.Functions.
func (pr Prediction) Of(index int) Function {
	if i, ran := slices.BinarySearchFunc(pr, index, func(f Function, index int) int { return f.index - index }); ran {
		return pr[i]
	}
	return Function{}
}

// Before predicts for the input's layout. No pass may have run yet.
func Before(pool parallel.Pool, p *program.Program) (Prediction, error) {
	var all []Function
	for i, f := range p.Functions {
		if f.Weighted || f.Ran {
			all = append(all, Function{f: f, index: i})
		}
	}
	weighted := func(f *program.Function) bool { return f.Weighted }
	return predict(pool, p, all, weighted, (*counter).inInput)
}

// After predicts for the layout that the passes have made. The functions must still have their blocks.
// One that keeps its old shape keeps its figures, whatever the passes did to its blocks.
func (before Prediction) After(pool parallel.Pool, p *program.Program) (Prediction, error) {
	changed := func(f *program.Function) bool { return f.Weighted && f.Reshaped() }
	return predict(pool, p, slices.Clone(before), changed, (*counter).inLayout)
}

// predict counts the chosen functions anew.
func predict(pool parallel.Pool, p *program.Program, all []Function, chosen func(*program.Function) bool,
	count func(*counter, *program.Program, *program.Function) Executed) (Prediction, error) {
	type scratch struct {
		counter
		hot []HotBlock
	}
	return all, parallel.EachWith(pool, len(all), func(s *scratch, i int) error {
		one := &all[i]
		if !chosen(one.f) {
			return nil
		}
		if one.f.Blocks == nil {
			return fmt.Errorf("internal error: the blocks of %s were dropped before they were counted; please report it", one.f.Name())
		}
		one.Executed = count(&s.counter, p, one.f)
		s.hot = s.hot[:0]
		for id := range one.f.Blocks {
			if b := &one.f.Blocks[id]; b.Count > 0 && b.Code().Size() > 0 {
				s.hot = append(s.hot, HotBlock{b.Code(), b.Count})
			}
		}
		one.Hot = slices.Clone(s.hot)
		return nil
	})
}

// Footprint is the cost with the code where a map has it.
func (pr Prediction) Footprint(m *addrmap.Map) Footprint {
	var result Footprint
	var lines []addr.Out
	touch := func(first, last addr.Out) {
		for line := first / lineSize; line <= last/lineSize; line++ {
			if len(lines) == 0 || lines[len(lines)-1] != line {
				lines = append(lines, line)
			}
		}
	}
	for _, one := range pr {
		result.add(one.Executed)
		if !one.f.Weighted {
			start := m.Entry(one.f.Entry())
			touch(start, start+addr.Out(one.f.Parts[0].Size())-1)
		}
		for _, r := range one.Hot {
			touch(m.Exact(r.Start), lastByte(m, r.Range))
		}
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	result.HotBytes = uint64(len(lines)) * lineSize
	result.HotPages = uint64(len(slices.CompactFunc(lines, func(a, b addr.Out) bool { return a/(pageSize/lineSize) == b/(pageSize/lineSize) })))
	return result
}

// lastByte returns where a block ends in the output, with the jumps that were made for it.
func lastByte(m *addrmap.Map, block addr.Range) addr.Out {
	switch s, moved := m.SpanAt(block.End - 1); {
	case !moved:
		return block.End.Unmoved() - 1
	case s.Kind == addrmap.Copied:
		return s.Out + addr.Out(block.End-1-s.In)
	default:
		return s.OutRange().End - 1
	}
}
