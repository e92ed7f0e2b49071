package flow

import (
	"math/rand/v2"
	"testing"
)

// A circulation is the cheapest if no cycle of negative cost has room left.
func TestCirculationsAreCheapest(t *testing.T) {
	type arc struct {
		from, to       Node
		capacity, cost int64
	}
	var n Network
	carried := int64(0)
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		nodes := 2 + random.IntN(12)
		n.Reset(nodes)
		arcs := make([]arc, random.IntN(40))
		for i := range arcs {
			a := arc{Node(random.IntN(nodes)), Node(random.IntN(nodes)), random.Int64N(50), random.Int64N(21) - 10}
			if a.cost >= 0 && random.IntN(2) == 0 {
				a.capacity = Unlimited
			}
			arcs[i] = a
			n.Add(a.from, a.to, a.capacity, a.cost)
		}
		if !n.Solve() {
			t.Fatalf("seed %d: not solved", seed)
		}
		balance, distance := make([]int64, nodes), make([]int64, nodes)
		for i, a := range arcs {
			f := n.Flow(Arc(i))
			if f < 0 || f > a.capacity {
				t.Fatalf("seed %d: %+v carries %d", seed, a, f)
			}
			balance[a.from] -= f
			balance[a.to] += f
			carried += f
		}
		for v, b := range balance {
			if b != 0 {
				t.Fatalf("seed %d: node %d is off by %d", seed, v, b)
			}
		}
		shorter := false
		relax := func(from, to Node, cost int64) {
			if distance[from]+cost < distance[to] {
				distance[to], shorter = distance[from]+cost, true
			}
		}
		for range nodes + 1 {
			shorter = false
			for i, a := range arcs {
				if n.Flow(Arc(i)) < a.capacity {
					relax(a.from, a.to, a.cost)
				}
				if n.Flow(Arc(i)) > 0 {
					relax(a.to, a.from, -a.cost)
				}
			}
		}
		if shorter {
			t.Fatalf("seed %d: a cheaper circulation exists", seed)
		}
	}
	if carried == 0 {
		t.Error("nothing ever flowed")
	}
}
