package layout

import (
	"slices"
	"testing"
)

// runsOf returns the run graph of g, and the score of an order of its runs.
func runsOf(g cfg) (*runGraph, func(order []int32) float64) {
	mem := new(memory)
	weight := weights(mem, g.blocks, len(g.jumps), func(i int) (int, int, uint64) {
		return g.jumps[i].From, g.jumps[i].To, g.jumps[i].Count
	})
	runs := newRunGraph(mem, g.blocks, g.jumps, weight)
	return &runs, func(order []int32) float64 {
		var blocks []int
		for _, r := range order {
			for b := runs.runs[r].firstBlock; b != none; b = runs.nextBlock[b] {
				blocks = append(blocks, int(b))
			}
		}
		return Score(g.blocks, g.jumps, blocks)
	}
}

func TestRegionsScoreAsWellAsTheWhole(t *testing.T) {
	r := seeded(1)
	var g cfg
	last := g.block(r, 1000)
	for len(g.blocks) < 2*minRegions*regionRuns {
		last = g.statement(r, last, 30)
	}
	runs, score := runsOf(g)
	if !runs.fallsApart() {
		t.Fatalf("a row of statements in %d runs is not merged by regions", len(runs.runs))
	}
	whole := newBlockSorter(runs)
	whole.run(whole)
	order := whole.concatenate()
	polish(runs, order)
	if got, want := score(orderRuns(runs)), score(order); got < 0.999*want {
		t.Errorf("the score is %.0f by regions, and %.0f without", got, want)
	}
	found := OrderBlocks(g.blocks, g.jumps)
	slices.Sort(found)
	if len(slices.Compact(found)) != len(g.blocks) {
		t.Error("the order does not have every block")
	}
}

func TestTangledGraphIsMergedAsAWhole(t *testing.T) {
	const n = 2 * minRegions * regionRuns
	if runs, _ := runsOf(tangled(seeded(1), n, 3*n)); runs.fallsApart() {
		t.Error("a graph whose jumps go anywhere is merged by regions")
	}
}
