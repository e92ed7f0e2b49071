package layout

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

// unruly returns a graph with extreme sizes and counts, and indexes out of range.
func unruly(r *rand.Rand) cfg {
	number := func() uint64 { return []uint64{0, 0, 1, 7, 300, r.Uint64N(5000), math.MaxUint64}[r.IntN(7)] }
	n := r.IntN(40)
	var g cfg
	for range n {
		g.blocks = append(g.blocks, Node{number(), number()})
	}
	for range r.IntN(4*n + 2) {
		g.jumps = append(g.jumps, Jump{r.IntN(n+2) - 1, r.IntN(n+2) - 1, number(), r.IntN(2) == 0, r.IntN(5) == 0})
	}
	return g
}

// partition lists the nodes that ran and those that did not.
func (g cfg) partition(entryIsHot bool) (hot, cold []int) {
	n := len(g.blocks)
	ran := make([]bool, n)
	for _, j := range g.jumps {
		if j.Count > 0 && min(j.From, j.To) >= 0 && max(j.From, j.To) < n {
			ran[j.From], ran[j.To] = true, true
		}
	}
	for i, b := range g.blocks {
		if ran[i] || b.Count > 0 || i == 0 && entryIsHot {
			hot = append(hot, i)
		} else {
			cold = append(cold, i)
		}
	}
	return hot, cold
}

func checkPermutation(t *testing.T, order, hot, cold []int) {
	t.Helper()
	if len(order) != len(hot)+len(cold) || !slices.Equal(slices.Sorted(slices.Values(order[:len(hot)])), hot) {
		t.Fatal("the order does not start with exactly the nodes that ran")
	}
	if !slices.Equal(order[len(hot):], cold) {
		t.Fatal("the nodes that never ran are not last in input order")
	}
}

func checkPromises(t *testing.T, g cfg) {
	t.Helper()
	order := OrderBlocks(g.blocks, g.jumps)
	hot, cold := g.partition(true)
	checkPermutation(t, order, hot, cold)
	if len(order) > 0 && order[0] != 0 {
		t.Fatalf("block %d is first", order[0])
	}
	if got, input := Score(g.blocks, g.jumps, order), Score(g.blocks, g.jumps, hot); !(got >= input) {
		t.Fatalf("score %v is below the input's %v", got, input)
	}
	hot, cold = g.partition(false)
	checkPermutation(t, OrderFunctions(g.asCalls()), hot, cold)
}

func TestPromisesOnRandomGraphs(t *testing.T) {
	for seed := range 1000 {
		r := seeded(seed)
		checkPromises(t, unruly(r))
		checkPromises(t, structured(r, r.IntN(60)))
	}
}

func TestPromisesOnLargeGraphs(t *testing.T) {
	r := seeded(1)
	for name, g := range map[string]cfg{
		"structured":  structured(r, 20_000),
		"tangled":     tangled(r, 5000, 12_000),
		"dense":       tangled(r, 200, 40_000),
		"interpreter": interpreter(r, 200),
		"hub":         hub(r, 50_000),
	} {
		t.Run(name, func(t *testing.T) { checkPromises(t, g) })
	}
}

func TestConcurrentCallsAgreeAndLeaveInputAlone(t *testing.T) {
	g, original := tangled(seeded(1), 300, 700), tangled(seeded(1), 300, 700)
	functions, calls := g.asCalls()
	wantBlocks, wantFunctions := OrderBlocks(g.blocks, g.jumps), OrderFunctions(functions, calls)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if !slices.Equal(OrderBlocks(g.blocks, g.jumps), wantBlocks) || !slices.Equal(OrderFunctions(functions, calls), wantFunctions) {
				t.Error("the same graph gave another order")
			}
		})
	}
	group.Wait()
	_, originalCalls := original.asCalls()
	if !slices.Equal(g.blocks, original.blocks) || !slices.Equal(g.jumps, original.jumps) || !slices.Equal(calls, originalCalls) {
		t.Error("the input was changed")
	}
}
