package layout

import (
	"math"
	"math/rand/v2"
)

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

type cfg struct {
	blocks []Node
	jumps  []Jump
}

func (g *cfg) block(r *rand.Rand, count uint64) int {
	g.blocks = append(g.blocks, Node{Size: 2 + uint64(r.ExpFloat64()*20), Count: count})
	return len(g.blocks) - 1
}

// branch adds a block that a conditional branch in from leads to.
func (g *cfg) branch(r *rand.Rand, from int, count uint64) int {
	to := g.block(r, count)
	g.jumps = append(g.jumps, Jump{From: from, To: to, Count: count, Conditional: true})
	return to
}

// join adds a block that the given blocks jump to.
func (g *cfg) join(r *rand.Rand, ends ...int) int {
	to := g.block(r, 0)
	for _, from := range ends {
		g.jumps = append(g.jumps, Jump{From: from, To: to, Count: g.blocks[from].Count})
		g.blocks[to].Count += g.blocks[from].Count
	}
	return to
}

// statement adds about n blocks of nested control flow after at and returns the last.
func (g *cfg) statement(r *rand.Rand, at, n int) int {
	if n < 2 {
		return at
	}
	count := g.blocks[at].Count
	rare := uint64(float64(count) * math.Pow(r.Float64(), 2))
	if r.IntN(2) == 0 {
		rare = count - rare
	}
	switch kind := r.IntN(20); {
	case kind < 8 || n > 200: // sequence
		k := r.IntN(n)
		return g.statement(r, g.statement(r, at, k), n-k)
	case kind < 12: // if
		end := g.join(r, g.statement(r, g.branch(r, at, rare), n-2))
		g.jumps = append(g.jumps, Jump{From: at, To: end, Count: count - rare, Conditional: true})
		g.blocks[end].Count = count
		return end
	case kind < 16: // if and else
		k := r.IntN(n)
		then := g.statement(r, g.branch(r, at, rare), k-1)
		return g.join(r, then, g.statement(r, g.branch(r, at, count-rare), n-k-2))
	case kind < 19: // while
		trips := min(count*uint64(1+r.IntN(12)), 1<<40)
		header := g.join(r, at)
		g.blocks[header].Count += trips
		latch := g.statement(r, g.branch(r, header, trips), n-3)
		g.jumps = append(g.jumps, Jump{From: latch, To: header, Count: trips})
		return g.branch(r, header, count)
	}
	ends := make([]int, 3+r.IntN(6)) // switch
	for i := range ends {
		share := count
		if i < len(ends)-1 {
			share = r.Uint64N(count/2 + 1)
		}
		count -= share
		arm := g.block(r, share)
		g.jumps = append(g.jumps, Jump{From: at, To: arm, Count: share, Indirect: true})
		ends[i] = g.statement(r, arm, n/len(ends)-1)
	}
	return g.join(r, ends...)
}

// structured returns a function of about n blocks with consistent counts.
func structured(r *rand.Rand, n int) cfg {
	var g cfg
	g.statement(r, g.block(r, 1_000_000), n)
	return g
}

// tangled returns n blocks with arbitrary jumps and inconsistent counts.
func tangled(r *rand.Rand, n, jumps int) cfg {
	var g cfg
	for range n {
		g.block(r, 1+r.Uint64N(1000))
	}
	for range jumps {
		g.jumps = append(g.jumps, Jump{r.IntN(n), r.IntN(n), 1 + r.Uint64N(1000), r.IntN(2) == 0, r.IntN(10) == 0})
	}
	return g
}

// interpreter returns handlers of about 15 blocks that each dispatch to all.
func interpreter(r *rand.Rand, handlers int) cfg {
	var g cfg
	var starts, ends []int
	for range handlers {
		start := g.block(r, 100_000_000/uint64(1+r.IntN(handlers)))
		starts, ends = append(starts, start), append(ends, g.statement(r, start, 15))
	}
	for _, from := range ends {
		for _, to := range starts {
			share := r.Float64() * float64(g.blocks[to].Count) / 3e8
			g.jumps = append(g.jumps, Jump{From: from, To: to, Count: 1 + uint64(share*float64(g.blocks[from].Count)), Indirect: true})
		}
	}
	return g
}

// hub returns a block that branches to n others, which all jump back.
func hub(r *rand.Rand, n int) cfg {
	var g cfg
	center := g.join(r, g.block(r, 1))
	for range n {
		count := 1 + r.Uint64N(1000)
		g.jumps = append(g.jumps, Jump{From: g.branch(r, center, count), To: center, Count: count})
	}
	return g
}

// program returns a call graph with heavy-tailed counts. Most calls stay in
// their neighbourhood; the rest favour a few popular functions.
func program(r *rand.Rand, n, edges int) ([]Node, []Call) {
	functions, calls := make([]Node, n), make([]Call, edges)
	for i := range functions {
		functions[i] = Node{Size: 16 + uint64(r.ExpFloat64()*400), Count: uint64(math.Exp(r.Float64() * 12))}
	}
	for i := range calls {
		from := r.IntN(n)
		to := (from + 1 + r.IntN(30)) % n
		if r.IntN(3) == 0 {
			to = int(math.Pow(float64(n), r.Float64())) - 1
		}
		count := 1 + uint64(float64(functions[from].Count)*math.Pow(r.Float64(), 3))
		calls[i] = Call{from, to, count, r.Uint64N(functions[from].Size)}
	}
	for _, c := range calls {
		functions[c.From].Count += c.Count
		functions[c.To].Count += c.Count
	}
	return functions, calls
}

// asCalls reads a control-flow graph as a call graph.
func (g cfg) asCalls() ([]Node, []Call) {
	calls := make([]Call, len(g.jumps))
	for i, j := range g.jumps {
		calls[i] = Call{j.From, j.To, j.Count, uint64(i % 40)}
	}
	return g.blocks, calls
}
