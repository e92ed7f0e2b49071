// Package loadtest lifts the programs of package elftest, and gives them counts, for the tests of the later steps.
package loadtest

import (
	"testing"

	"github.com/gobolt/gobolt/internal/elf/elftest"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// Lifted is a test's program, in which all is found by its label.
type Lifted struct {
	*load.Loaded
	*elftest.File
	Pool parallel.Pool

	t testing.TB
}

// Lift builds a program and lifts it.
func Lift(t testing.TB, p elftest.Program) *Lifted {
	t.Helper()
	l := &Lifted{File: p.Build(t), Pool: parallel.NewPool(t.Context(), 2), t: t}
	var err error
	l.Loaded, err = load.Program(l.Pool, l.File.File, load.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// Fragment returns the fragment that holds a label.
func (l *Lifted) Fragment(label string) *program.InputFragment {
	l.t.Helper()
	frag := l.Program.FragmentAt(l.Addr(label))
	if frag == nil {
		l.t.Fatalf("no fragment holds %s", label)
	}
	return frag
}

// Func returns the function that holds a label.
func (l *Lifted) Func(label string) *program.Function {
	l.t.Helper()
	return l.Fragment(label).Func
}

// Graph returns a new graph of the function that holds a label.
func (l *Lifted) Graph(label string) *program.Graph {
	l.t.Helper()
	return new(lift.Builder).Graph(l.Program, l.Func(label))
}

// Path is how often control went one way through a function.
type Path struct {
	count  uint64
	blocks []string
}

// Ran is a path through the blocks that start at the labels. For a function that is not free, one label will do.
func Ran(count uint64, blocks ...string) Path { return Path{count, blocks} }

// Counts returns the sum of some paths.
func (l *Lifted) Counts(paths ...Path) *program.Counts {
	l.t.Helper()
	counts := &program.Counts{Heats: make([]program.Heat, len(l.Program.Functions))}
	for _, path := range paths {
		f := l.Func(path.blocks[0])
		heat := &counts.Heats[f.Index]
		heat.Ran = true
		if f.Treatment != program.Free {
			heat.Bytes += path.count * f.Size()
			continue
		}
		if heat.Graph == nil {
			heat.Graph = l.Graph(path.blocks[0])
			heat.Graph.Weighted = true
		}
		l.addPath(heat.Graph, path)
	}
	for _, heat := range counts.Heats {
		if heat.Graph != nil {
			counts.Calls = append(counts.Calls, heat.Graph.DirectCalls(l.Program.Arch)...)
		}
	}
	return counts
}

func (l *Lifted) addPath(g *program.Graph, path Path) {
	l.t.Helper()
	var from *program.Block
	for _, label := range path.blocks {
		id := g.BlockAt(l.Addr(label))
		if id == program.Outside || g.Blocks[id].Start != l.Addr(label) {
			l.t.Fatalf("no block of %s starts at %s", g.Name(), label)
		}
		switch {
		case from == nil:
		case from.Exit == program.Branch && from.Taken.To == id:
			from.Taken.Count += path.count
		case from.Exit != program.Stop && from.Next.To == id:
			from.Next.Count += path.count
		default:
			l.t.Fatalf("the path has no edge to %s", label)
		}
		from = &g.Blocks[id]
		from.Count += path.count
	}
}
