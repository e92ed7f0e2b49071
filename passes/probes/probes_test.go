package probes_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/addr"
	. "github.com/gobolt/gobolt/internal/elf/elftest"
	"github.com/gobolt/gobolt/internal/lift"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/passes/probes"
	"github.com/gobolt/gobolt/runtime"
)

// recorder is an assembler that keeps a copy of each graph with its probes.
type recorder struct {
	*emit.Assembler
	graphs sync.Map // by the function's name
}

func (r *recorder) Assemble(_ *program.Plan, g *program.Graph) { r.graphs.Store(g.Name(), g.Clone()) }

// instrumented is a program with its probes.
type instrumented struct {
	*probes.Numbered
	placed *probes.Placed
	recorder
}

func instrument(t *testing.T, l *Lifted) *instrumented {
	t.Helper()
	machine, err := runtime.For(l.Program.Arch)
	if err != nil {
		t.Fatal(err)
	}
	in := &instrumented{recorder: recorder{Assembler: emit.NewAssembler(l.Program)}}
	in.placed, err = probes.Place(l.Pool, l.Program, machine, nil, &in.recorder, nil)
	if err != nil {
		t.Fatal(err)
	}
	in.Numbered = in.placed.Number(in.placed.Plan)
	return in
}

func (in *instrumented) graphOf(name string) *program.Graph {
	g, _ := in.graphs.Load(name)
	return g.(*program.Graph)
}

// walk goes from the entry to a return. It draws a number only at a branch, so one seed takes the same way with and without probes.
func walk(g *program.Graph, random *rand.Rand, visit func(b *program.Block, leaves *program.Edge)) {
	b := &g.Blocks[0]
	for b.Exit != program.Stop {
		e := &b.Next
		if b.Exit == program.Branch && random.IntN(3) == 0 {
			e = &b.Taken
		}
		visit(b, e)
		b = &g.Blocks[e.To]
	}
	visit(b, nil)
}

type transfer struct{ from, to addr.In }

// solve returns the transfers that a profile file with these counters stands for.
func solve(t *testing.T, in *instrumented, values []uint64) map[transfer]uint64 {
	t.Helper()
	description := counters.Description{Graphs: in.Graphs, Counters: in.Counters, PageSize: 4096}
	head, shape := description.Encode()
	data := make([]byte, shape.CountsOffset+shape.CountsSize)
	copy(data, head)
	if _, err := binary.Encode(data[shape.CountsOffset:], binary.LittleEndian, values); err != nil {
		t.Fatal(err)
	}
	file, err := counters.Read(bytes.NewReader(data), 0)
	if err != nil {
		t.Fatal(err)
	}
	solved := map[transfer]uint64{}
	if err := file.Branches(func(b profile.Branch) { solved[transfer{b.From, b.To}] += b.Count }); err != nil {
		t.Fatal(err)
	}
	return solved
}

func TestSolvedCountsEqualThoseOfARandomWalk(t *testing.T) {
	const functions, calls = 8, 30
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text, body Item
		for i := range functions {
			name := fmt.Sprint("f", i)
			text = Seq(text, RandomFunc(random, name))
			body = Seq(body, Label("call "+name), Call(name))
		}
		l := Lift(t, Program{Relocs: true, Frames: true, Text: Seq(text, Func("_start", body, Ret()))})
		in := instrument(t, l)

		want, values := map[transfer]uint64{}, make([]uint64, in.Counters)
		for _, frag := range in.Plan.OutputFragments {
			plain, probed := l.Graph(frag.Func.Name()), in.graphOf(frag.Func.Name())
			entry := transfer{to: plain.Entry()}
			if plain.Name() != "_start" {
				entry.from = l.Addr("call " + plain.Name())
			}
			want[entry] = calls
			for call := range uint64(calls) {
				walk(plain, rand.New(rand.NewPCG(seed, call)), func(b *program.Block, e *program.Edge) {
					if e != nil {
						want[transfer{lift.LastInstruction(l.Program, plain, b), e.Target}]++
					}
				})
				walk(probed, rand.New(rand.NewPCG(seed, call)), func(b *program.Block, _ *program.Edge) {
					for _, probe := range probed.EditsOf(b) {
						values[frag.FirstCounter+probe.Counter]++
					}
				})
			}
		}
		if len(in.Graphs) != 1+functions {
			t.Fatalf("seed %d: only %d functions have probes", seed, len(in.Graphs))
		}
		if got := solve(t, in, values); !maps.Equal(got, want) {
			t.Fatalf("seed %d: the counters give\n%v, want\n%v", seed, got, want)
		}
	}
}

func TestAFunctionTakesTheFewestCounters(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Frames: true, Data: Seq(Pointer("straight"), Pointer("diamond"), Pointer("loop")), Text: Seq(
		Func("straight", Work(3), Ret()),
		Func("diamond", Work(3), Branch(Equal, "else"), Work(1), Jump("end"), Label("else"), Work(1), Label("end"), Ret()),
		Func("loop", Work(3), Label("again"), Work(1), Branch(Less, "again"), Ret()))})
	in := instrument(t, l)
	for name, want := range map[string]int{"straight": 1, "diamond": 2, "loop": 2} {
		if got := in.placed.CountersOf(l.Func(name)); got != want {
			t.Errorf("%s takes %d counters, want %d", name, got, want)
		}
	}
}

func TestCountersAreNumberedAfterTrimming(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Frames: true, Data: Seq(Pointer("f"), Pointer("g"), Pointer("h")), Text: Seq(
		Func("f", Work(3), Ret()), Func("g", Work(3), Ret()), Func("h", Work(3), Ret()))})
	placed := instrument(t, l).placed
	trimmed := placed.Plan.Clone()
	trimmed.OutputFragments = trimmed.OutputFragments[1:]
	numbered := placed.Number(trimmed)
	var firsts []uint32
	for _, frag := range numbered.Plan.OutputFragments {
		firsts = append(firsts, frag.FirstCounter)
	}
	if !slices.Equal(firsts, []uint32{0, 1}) || numbered.Counters != 2 || len(numbered.Graphs) != 2 {
		t.Errorf("%d graphs take %d counters from %v on, want 2, 2 and [0 1]", len(numbered.Graphs), numbered.Counters, firsts)
	}
}

func TestARigidFunctionIsCountedByAnEntryThunk(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Frames: true, Text: Seq(
		Func("_start", Call("rigid"), Exit()),
		Func("rigid", Work(1), Bytes(0xe2, 0xfc), Ret()))}) // loop has no long form
	plan := instrument(t, l).Plan
	var thunks []string
	for _, frag := range plan.OutputFragments {
		if frag.EntryThunk != program.NoThunk {
			thunks = append(thunks, frag.Func.Name())
		}
	}
	if !slices.Equal(thunks, []string{"rigid"}) || plan.Moves.Has(l.Func("rigid")) {
		t.Errorf("%q have entry thunks, and rigid moves: %t; want only rigid to have one, and to stay", thunks, plan.Moves.Has(l.Func("rigid")))
	}
}

func TestAFaultNeverAddsToACount(t *testing.T) {
	const calls = 30
	for seed := range uint64(200) {
		l := Lift(t, Program{Relocs: true, Frames: true, Text: Seq(
			Func("_start", Call("f"), Ret()), RandomFunc(rand.New(rand.NewPCG(seed, 0)), "f"))})
		l.Program.RecoversFromFaults = true
		in := instrument(t, l)
		at := slices.IndexFunc(in.Plan.OutputFragments, func(frag program.OutputFragment) bool { return frag.Func == l.Func("f") })
		plain, probed, first := l.Graph("f"), in.graphOf("f"), in.Plan.OutputFragments[at].FirstCounter
		faults := seed%2 == 1

		ran, values := map[transfer]uint64{{to: plain.Entry()}: calls}, make([]uint64, in.Counters)
		for call := range uint64(calls) {
			// The fault comes at the start of one of the input's blocks.
			faultAt := -1
			if faults {
				faultAt = int(call % 7)
			}
			blocks := 0
			walk(plain, rand.New(rand.NewPCG(seed, call)), func(b *program.Block, e *program.Edge) {
				if e != nil && (!faults || blocks < faultAt) {
					ran[transfer{lift.LastInstruction(l.Program, plain, b), e.Target}]++
				}
				blocks++
			})
			blocks = 0
			walk(probed, rand.New(rand.NewPCG(seed, call)), func(b *program.Block, _ *program.Edge) {
				if !b.Added {
					blocks++
				}
				if faults && blocks > faultAt {
					return
				}
				for _, probe := range probed.EditsOf(b) {
					values[first+probe.Counter]++
				}
			})
		}
		got := solve(t, in, values)
		if !faults && !maps.Equal(got, ran) {
			t.Fatalf("seed %d: the counters give\n%v, want\n%v", seed, got, ran)
		}
		for way, count := range got {
			if count > ran[way] {
				t.Fatalf("seed %d: %v counts %d, and ran %d times", seed, way, count, ran[way])
			}
		}
	}
}
