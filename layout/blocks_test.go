package layout

import (
	"math"
	"slices"
	"testing"
)

func uniform(n int) []Node { return slices.Repeat([]Node{{Size: 16, Count: 1}}, n) }

func TestScore(t *testing.T) {
	blocks := []Node{{Size: 64}, {Size: 256}, {Size: 768}, {}, {Size: 8}}
	inOrder := []int{0, 1, 2, 3, 4}
	for _, c := range []struct {
		name  string
		jump  Jump
		order []int
		want  float64
	}{
		{"unconditional fall-through", Jump{From: 0, To: 1}, inOrder, 105},
		{"conditional fall-through", Jump{From: 0, To: 1, Conditional: true}, inOrder, 100},
		{"indirect to the next block", Jump{From: 0, To: 1, Indirect: true}, inOrder, 10},
		{"forward", Jump{From: 0, To: 2}, inOrder, 7.5},
		{"backward", Jump{From: 1, To: 0}, inOrder, 5},
		{"to itself", Jump{From: 0, To: 0}, inOrder, 9},
		{"too far forward", Jump{From: 0, To: 3}, inOrder, 0},
		{"too far backward", Jump{From: 2, To: 1}, inOrder, 0},
		{"over an empty block", Jump{From: 2, To: 4}, inOrder, 10 * 1023.0 / 1024},
		{"out of range", Jump{From: -1, To: 5}, inOrder, 0},
		{"left out", Jump{From: 0, To: 1}, []int{0, 2}, 0},
		{"bad entries", Jump{From: 0, To: 1}, []int{0, 9, -1, 0, 1}, 105},
	} {
		c.jump.Count = 100
		if got := Score(blocks, []Jump{c.jump}, c.order); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestOrderBlocksKnownCases(t *testing.T) {
	jump := func(from, to int, count uint64) Jump { return Jump{From: from, To: to, Count: count} }
	branch := func(from, to int, count uint64) Jump { return Jump{from, to, count, true, false} }
	for _, c := range []struct {
		name   string
		blocks []Node
		jumps  []Jump
		want   []int
	}{
		{"empty", nil, nil, nil},
		{"no jumps", uniform(4), nil, []int{0, 1, 2, 3}},
		{"entry never ran", []Node{{}, {}, {Count: 1}}, nil, []int{0, 2, 1}},
		{"only jumps have counts", make([]Node, 4), []Jump{jump(0, 3, 1), jump(3, 2, 1)}, []int{0, 3, 2, 1}},
		{"loop is rotated", uniform(4), []Jump{jump(0, 1, 1), branch(1, 2, 99), jump(2, 1, 99), branch(1, 3, 1)}, []int{0, 2, 1, 3}},
		{"loop through the entry", uniform(3), []Jump{jump(0, 2, 5), jump(2, 1, 5), jump(1, 0, 90)}, []int{0, 2, 1}},
		{"unreachable cycle", uniform(4), []Jump{jump(1, 3, 5), jump(3, 2, 5), jump(2, 1, 5)}, []int{0, 1, 3, 2}},
		{"duplicates add up", uniform(3), []Jump{branch(0, 1, 3), branch(0, 2, 2), branch(0, 2, 2)}, []int{0, 2, 1}},
		{"indirect cannot fall", uniform(3), []Jump{{0, 1, 50, false, true}, branch(0, 2, 10)}, []int{0, 2, 1}},
		{"two light beat one heavy", uniform(4), []Jump{branch(0, 1, 10), branch(0, 2, 9), branch(3, 1, 9), branch(2, 3, 20)}, []int{0, 2, 3, 1}},
	} {
		if got := OrderBlocks(c.blocks, c.jumps); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

// optimum returns the best score of the orders that start with order[:fixed].
func optimum(g cfg, order []int, fixed int) float64 {
	if fixed == len(order) {
		return Score(g.blocks, g.jumps, order)
	}
	var best float64
	for i := fixed; i < len(order); i++ {
		order[fixed], order[i] = order[i], order[fixed]
		best = max(best, optimum(g, order, fixed+1))
		order[fixed], order[i] = order[i], order[fixed]
	}
	return best
}

func TestOrderBlocksIsCloseToOptimum(t *testing.T) {
	const graphs = 400
	sum, worst := 0.0, 1.0
	for seed := range graphs {
		r := seeded(seed)
		g := tangled(r, 4+r.IntN(5), 6+r.IntN(8))
		for seed%2 == 0 {
			g = structured(r, 7)
			if len(g.blocks) >= 4 && len(g.blocks) <= 8 {
				break
			}
		}
		order := OrderBlocks(g.blocks, g.jumps)
		ratio := Score(g.blocks, g.jumps, order) / optimum(g, order, 1)
		sum = sum + ratio
		worst = min(worst, ratio)
	}
	t.Logf("share of the optimum: mean %.4f, worst %.4f", sum/graphs, worst)
	if sum/graphs < 0.998 || worst < 0.75 {
		t.Error("too far from the optimum")
	}
}

// The merger believes the gains it is given, so they must be the true ones.
func TestSpliceGainsAreExact(t *testing.T) {
	for seed := range 40 {
		g := tangled(seeded(seed), 150, 280)
		runs := newRunGraph(new(memory), g.blocks, g.jumps, slices.Repeat([]float64{1}, len(g.blocks)))
		s := newBlockSorter(&runs)
		s.run(auditor{s, t})
	}
}

type auditor struct {
	*blockSorter
	t *testing.T
}

func (a auditor) score() (sum float64) {
	for _, arc := range a.arcs {
		if a.place[arc.from].chain == a.place[arc.to].chain {
			sum += arc.at(a.gap(&arc))
		}
	}
	return sum
}

func (a auditor) merge(link, kept, gone int32) {
	want := a.score() + a.price(link, kept, gone)
	a.blockSorter.merge(link, kept, gone)
	if got := a.score(); math.Abs(got-want) > 1e-6 {
		a.t.Fatalf("score after the merge is %v, priced as %v", got, want)
	}
}

func TestLongLadderFallsThrough(t *testing.T) {
	// Blocks are numbered against the flow, and each may also leave for block 1.
	const n = 5 * maxChainRuns
	jumps := []Jump{{From: 0, To: n - 1, Count: 1000}}
	for b := 2; b < n; b++ {
		jumps = append(jumps, Jump{b, b - 1, 1000, true, false}, Jump{b, 1, 1, true, false})
	}
	if got := Score(uniform(n), jumps, OrderBlocks(uniform(n), jumps)); got < 0.999*1000*n {
		t.Errorf("score %v, want about %v", got, 1000*n)
	}
}
