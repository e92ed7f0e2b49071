package passes_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	. "github.com/gobolt/gobolt/internal/elf/elftest"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/passes"
)

// destination follows an edge through blocks that do nothing but jump, to the first that does more.
func destination(g *program.Graph, e program.Edge) addr.In {
	for {
		b := &g.Blocks[e.To]
		if b.BodySize > 0 || b.Exit != program.Goto {
			return b.Start
		}
		e = b.Next
	}
}

// addRandomWalks counts some walks from the entry, in which each branch has a bias of its own.
func addRandomWalks(random *rand.Rand, g *program.Graph) {
	g.Weighted = true
	takenOfTen := make([]int, len(g.Blocks))
	for id := range takenOfTen {
		takenOfTen[id] = random.IntN(3) * random.IntN(5)
	}
	for range 20 {
		for id := program.BlockID(0); ; {
			b := &g.Blocks[id]
			b.Count++
			if b.Exit == program.Stop {
				break
			}
			e := &b.Next
			if b.Exit == program.Branch && random.IntN(10) < takenOfTen[id] {
				e = &b.Taken
			}
			e.Count++
			id = e.To
		}
	}
}

// checkSameFlow compares all that can run of a function with what it was.
func checkSameFlow(t *testing.T, before, after *program.Graph) {
	t.Helper()
	if err := after.Check(); err != nil {
		t.Fatalf("%s: %v", after.Name(), err)
	}
	for id, was := range before.Blocks {
		now := after.Blocks[id]
		if was.BodySize == 0 && was.Exit == program.Goto {
			continue // nothing may lead here any more
		}
		if now.Body() != was.Body() || now.Exit != was.Exit || now.Cond != was.Cond || now.Count != was.Count {
			t.Fatalf("%s: block %d was %+v, and is %+v", after.Name(), id, was, now)
		}
		newEdges := slices.Collect(now.Edges)
		for i, e := range slices.Collect(was.Edges) {
			if got, want := destination(after, *newEdges[i]), destination(before, *e); got != want {
				t.Fatalf("%s: edge %d of block %d leads to %s, want %s", after.Name(), i, id, got, want)
			}
		}
	}
}

func TestEveryEdgeKeepsItsDestination(t *testing.T) {
	const functions = 100
	targets := map[string]Program{"program": {Relocs: true}, "kernel": {Kernel: true, Relocs: true}, "fixed entries": {Kernel: true}}
	configs := map[string]passes.Config{
		"order":   {OrderBlocks: true},
		"reverse": {ReverseBlocks: true, Split: true},
		"split":   {Split: true, SplitAllCold: true},
		"all":     {OrderBlocks: true, Split: true, SplitAllCold: true, BypassPLT: true, Reuse: true},
		"shuffle": {Shuffle: true, Seed: 1},
	}
	for target, p := range targets {
		random := rand.New(rand.NewPCG(1, 2))
		var names []string
		for i := range functions {
			names = append(names, fmt.Sprint("f", i))
			p.Text = Seq(p.Text, RandomFunc(random, names[i]))
		}
		p.Frames = !p.Kernel
		l := Lift(t, p)
		counts := l.Counts()
		for _, name := range names {
			g := l.Graph(name)
			addRandomWalks(random, g)
			counts.Heats[g.Index] = program.Heat{Ran: true, Graph: g}
		}
		for name, config := range configs {
			t.Run(target+"/"+name, func(t *testing.T) {
				plan := run(t, l, counts, config)
				for _, name := range names {
					checkSameFlow(t, counts.Of(l.Func(name)).Graph, graphOf(t, plan, name))
				}
			})
		}
	}
}
