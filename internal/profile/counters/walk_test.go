package counters

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
)

// walker runs a random program, counting both as probes would and in full.
type walker struct {
	*rand.Rand
	graphs   []Graph
	counters [][]uint64 // by graph and edge
	file     counting
	truth    transfers
}

const movedBy = 1 << 24

func startOf(graph int, n Node) addr.In { return addr.In(graph+1)<<12 + addr.In(n-1)<<6 }

// newWalker makes functions that call and jump only to later ones, so that every run ends.
func newWalker(seed uint64) *walker {
	w := &walker{Rand: rand.New(rand.NewPCG(seed, 0)), truth: transfers{}}
	w.graphs = make([]Graph, 1+w.IntN(5))
	d := Description{Slots: 1024, Base: 0x800, PageSize: 64}
	for i := range w.graphs {
		g := &w.graphs[i]
		w.connect(i)
		w.chooseCounters(g)
		counters := make([]uint64, len(g.Edges))
		for j, e := range g.Edges {
			counters[j] = uint64(d.Counters)
			if e.How != Solved {
				d.Counters++
			}
		}
		w.counters, d.Graphs = append(w.counters, counters), append(d.Graphs, g.Append(nil))
		if entry := startOf(i, 1); i%2 == 0 {
			d.Moves = append(d.Moves, addrmap.Redirect{Out: entry.Unmoved() + movedBy, In: entry})
		}
	}
	w.file = newCounting(&d)
	return w
}

func (w *walker) later(graph int) int { return graph + 1 + w.IntN(len(w.graphs)-graph-1) }

func (w *walker) connect(i int) {
	g, isLast := &w.graphs[i], i == len(w.graphs)-1
	g.Nodes = 2 + Node(w.IntN(12))
	g.Edges = []Edge{{To: 1, Target: startOf(i, 1)}}
	for n := Node(1); n < g.Nodes; n++ {
		source := startOf(i, n) + 8
		for range w.IntN(3) {
			to := 1 + Node(w.IntN(int(g.Nodes-1)))
			g.Edges = append(g.Edges, Edge{From: n, To: to, Source: source, Target: startOf(i, to)})
		}
		exit := Edge{From: n}
		switch kind := w.IntN(4); {
		case kind == 0 && n+1 < g.Nodes:
			exit = Edge{From: n, To: n + 1, Source: source, Target: startOf(i, n+1)}
		case kind == 1 && !isLast:
			exit.Source, exit.Target = source, startOf(w.later(i), 1)
		case kind == 2 && !isLast:
			exit.Source, exit.How = source, ByTargets
		}
		g.Edges = append(g.Edges, exit)
		if !isLast && w.IntN(4) == 0 {
			g.Calls = append(g.Calls, Call{n, source - 4, startOf(w.later(i), 1)})
		}
	}
	w.Shuffle(len(g.Edges), func(a, b int) { g.Edges[a], g.Edges[b] = g.Edges[b], g.Edges[a] })
}

// chooseCounters leaves a random forest uncounted, which need not span the graph.
func (w *walker) chooseCounters(g *Graph) {
	parents := map[Node]Node{}
	root := func(n Node) Node {
		for parent, ok := parents[n]; ok; parent, ok = parents[n] {
			n = parent
		}
		return n
	}
	for i, e := range g.Edges {
		switch from, to := root(e.From), root(e.To); {
		case e.How == ByTargets:
		case from == to || w.IntN(8) == 0:
			g.Edges[i].How = Counted
		default:
			parents[from] = to
		}
	}
}

func graphAt(a addr.In) int { return int(a>>12) - 1 }

func (w *walker) run(source addr.In, graph int) {
	w.truth[[2]addr.In{source, startOf(graph, 1)}]++
	g := &w.graphs[graph]
	for n := Outside; ; {
		i := w.IntN(len(g.Edges))
		e := g.Edges[i]
		if e.From != n {
			continue
		}
		counter := w.counters[graph][i]
		if e.How == Counted {
			w.file.add(8*counter, 1)
		}
		switch {
		case e.How == ByTargets:
			w.jumpIndirectly(e.Source, counter, w.later(graph))
		case e.Source != 0 && e.To == Outside:
			w.run(e.Source, graphAt(e.Target))
		case e.Source != 0:
			w.truth[[2]addr.In{e.Source, e.Target}]++
		}
		n = e.To
		if n == Outside {
			return
		}
		for _, c := range g.Calls {
			if c.Node == n {
				w.run(c.Source, graphAt(c.Target))
			}
		}
	}
}

func (w *walker) jumpIndirectly(source addr.In, counter uint64, graph int) {
	if w.IntN(4) == 0 {
		w.file.add(8*counter, 1)
		w.truth[[2]addr.In{source, 0}]++
		return
	}
	target := uint32(startOf(graph, 1))
	if graph%2 == 0 {
		target += movedBy
	}
	w.file.addTarget(counter, target-0x800, 1)
	w.run(source, graph)
}

func TestSolvedCountsAreTheTrueOnes(t *testing.T) {
	for seed := range uint64(2000) {
		w := newWalker(seed)
		for range w.IntN(30) {
			w.run(0, w.IntN(len(w.graphs)))
		}
		if got, err := readTransfers(w.file.data); err != nil || !maps.Equal(got, w.truth) {
			t.Fatalf("seed %d: got %v, %v; want %v", seed, got, err, w.truth)
		}
	}
}

func TestAppendDoesNotAllocate(t *testing.T) {
	g, buf := newWalker(1).graphs[0], make([]byte, 0, 4096)
	if n := testing.AllocsPerRun(10, func() { g.Append(buf) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
