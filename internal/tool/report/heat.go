package report

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/tool/metrics"
)

const (
	lineSize = 64
	pageSize = 4096
	// maxCells keeps each cell of a heat map large enough to point at.
	maxCells = 6000
)

// spot is a hot spot: an unbroken range of one function's code that ran.
type spot struct {
	addr.OutRange
	function int     // in Program.Functions
	runs     float64 // of each byte
}

func (s spot) heat() float64 { return s.runs * float64(s.End-s.Start) }

// hotSpots returns the code that ran, where m puts it, function by function.
func hotSpots(ran metrics.Prediction, m *addrmap.Map) (spots []spot) {
	add := func(function int, r addr.Range, runs float64) {
		for at := r.Start; at < r.End; {
			end := r.End
			out := addr.OutRange{Start: at.Unmoved(), End: end.Unmoved()}
			if s, moved := m.SpanAt(at); moved {
				end = min(end, s.InRange().End)
				out = s.OutRange()
				if s.Kind == addrmap.Copied {
					out = addr.OutRange{Start: m.Exact(at), End: m.Exact(end-1) + 1}
				}
			}
			at = end
			if out.End > out.Start {
				spots = append(spots, spot{out, function, runs})
			}
		}
	}
	for _, f := range ran {
		for _, b := range f.Hot {
			add(f.Index, b.Range, float64(b.Count))
		}
		if entry := f.Fragments[0]; !f.Weighted {
			add(f.Index, entry.Range, float64(max(f.Bytes, 1))/float64(entry.Size()))
		}
	}
	return spots
}

// cellSet is a set of cache lines, pages or cells, by number.
type cellSet []uint64

func (u *cellSet) add(r addr.OutRange, size uint64) {
	if r.End <= r.Start {
		return
	}
	for n := uint64(r.Start) / size; n <= uint64(r.End-1)/size; n++ {
		if len(*u) == 0 || (*u)[len(*u)-1] != n {
			*u = append(*u, n)
		}
	}
}

func (u cellSet) sorted() cellSet {
	slices.Sort(u)
	return slices.Compact(u)
}

// linesByFunction counts the cache lines that each function's spots touch.
func linesByFunction(spots []spot, functions int) []uint64 {
	counts := make([]uint64, functions)
	var lines cellSet
	for i, s := range spots {
		lines.add(s.OutRange, lineSize)
		if i+1 == len(spots) || spots[i+1].function != s.function {
			counts[s.function] = uint64(len(lines.sorted()))
			lines = lines[:0]
		}
	}
	return counts
}

// codeRanges returns where the input has code, and where the output has code that is meant to run.
func codeRanges(p *program.Program, moves program.Moves, m *addrmap.Map) (before, after []addr.OutRange) {
	for _, frag := range p.Fragments {
		r := addr.OutRange{Start: frag.Start.Unmoved(), End: frag.End.Unmoved()}
		before = append(before, r)
		if !moves.Has(frag.Func) {
			after = append(after, r)
		}
	}
	for i := range m.Fragments {
		after = append(after, m.Fragments[i].OutRange)
	}
	return before, after
}

func newHeatMap(codeBefore, codeAfter []addr.OutRange, hotBefore, hotAfter []spot) HeatMap {
	var cells cellSet
	for _, r := range slices.Concat(codeBefore, codeAfter) {
		cells.add(r, lineSize)
	}
	size := uint64(lineSize)
	cells = cells.sorted()
	for len(cells) > maxCells {
		size *= 2
		for i := range cells {
			cells[i] /= 2
		}
		cells = slices.Compact(cells)
	}
	heatMap := HeatMap{CellSize: size, Before: paint(cells, size, codeBefore, hotBefore), After: paint(cells, size, codeAfter, hotAfter)}
	for _, n := range cells {
		heatMap.Starts = append(heatMap.Starts, Address(n*size))
	}
	return heatMap
}

// paint fills the cells with the given numbers for one layout.
func paint(numbers cellSet, size uint64, code []addr.OutRange, spots []spot) []Cell {
	cells := make([]Cell, len(numbers))
	overlaps := func(r addr.OutRange, visit func(cell int, bytes uint64)) {
		i, _ := slices.BinarySearch(numbers, uint64(r.Start)/size)
		for ; i < len(numbers) && numbers[i]*size < uint64(r.End); i++ {
			visit(i, min(uint64(r.End), (numbers[i]+1)*size)-max(uint64(r.Start), numbers[i]*size))
		}
	}
	for _, r := range code {
		overlaps(r, func(cell int, bytes uint64) { cells[cell].HasCode = cells[cell].HasCode || bytes > 0 })
	}
	// A function's spots follow each other, so one running sum for each cell finds its hottest.
	type sums struct {
		all, current, best float64
		function           int
	}
	heat := make([]sums, len(cells))
	total := totalHeat(spots)
	for _, s := range spots {
		overlaps(s.OutRange, func(cell int, bytes uint64) {
			h := &heat[cell]
			more := s.runs * float64(bytes)
			if h.function != s.function {
				h.function = s.function
				h.current = 0
			}
			h.all += more
			h.current += more
			if h.current > h.best {
				h.best = h.current
				cells[cell].Hottest = s.function
			}
			cells[cell].Heat = float32(h.all / total)
		})
	}
	return cells
}

func totalHeat(spots []spot) (total float64) {
	for _, s := range spots {
		total += s.heat()
	}
	return total
}
