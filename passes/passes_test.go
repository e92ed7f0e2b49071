package passes_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/emit"
	. "github.com/gobolt/gobolt/internal/elf/elftest"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/passes"
)

// run plans a layout, and checks the graphs after each pass.
func run(t *testing.T, l *Lifted, counts *program.Counts, config passes.Config) *program.Plan {
	t.Helper()
	config.CheckEachPass = true
	config.Size = emit.NewAssembler(l.Program).EntrySize
	plan, err := passes.Run(l.Pool, l.Program, counts, config)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// graphOf returns the graph that a plan has for a function.
func graphOf(t *testing.T, plan *program.Plan, name string) *program.Graph {
	t.Helper()
	for _, frag := range plan.OutputFragments {
		if frag.Graph != nil && frag.Graph.Name() == name {
			return frag.Graph
		}
	}
	t.Fatalf("%s is not reshaped", name)
	return nil
}

// layoutOf lists a function's blocks, with a bar between its fragments. An added block shows where it leads.
func layoutOf(l *Lifted, g *program.Graph) string {
	var fragments []string
	for _, order := range g.Layout {
		var names []string
		for _, id := range order {
			if b := g.Blocks[id]; b.Added {
				names = append(names, "->"+l.LabelAt(b.Next.Target))
			} else {
				names = append(names, l.LabelAt(b.Start))
			}
		}
		fragments = append(fragments, strings.Join(names, " "))
	}
	return strings.Join(fragments, " | ")
}

// detours has two rare blocks, one amid its hot path and one at its end. Each is far enough for a split to pay.
func detours() Item {
	return Func("f", Compare(0), Branch(Equal, "hot"),
		Label("rare"), Work(8),
		Label("hot"), Compare(1), Branch(Equal, "error"),
		Label("done"), Ret(),
		Label("error"), Work(8), Ret())
}

func TestBlockLayouts(t *testing.T) {
	hotPath := []Path{Ran(100, "f", "hot", "done")}
	errorPath := []Path{Ran(100, "f", "hot", "error"), Ran(1, "f", "rare", "hot", "done")}
	for name, c := range map[string]struct {
		config passes.Config
		paths  []Path
		want   string
	}{
		"no pass":             {passes.Config{}, hotPath, "f rare hot done error"},
		"order":               {passes.Config{OrderBlocks: true}, hotPath, "f hot done rare error"},
		"order by other runs": {passes.Config{OrderBlocks: true}, errorPath, "f hot error done rare"},
		"reverse":             {passes.Config{ReverseBlocks: true}, hotPath, "f error done hot rare"},
		"split the tail":      {passes.Config{Split: true}, hotPath, "f rare hot done ->error | error"},
		"split all cold":      {passes.Config{Split: true, SplitAllCold: true}, hotPath, "f hot done ->error ->rare | rare error"},
		"nothing to split":    {passes.Config{Split: true, SplitAllCold: true}, errorPath, "f rare hot done error"},
		"no counts":           {passes.Config{MoveAll: true, OrderBlocks: true, Split: true}, nil, "f rare hot done error"},
	} {
		t.Run(name, func(t *testing.T) {
			l := Lift(t, Program{Relocs: true, Text: detours()})
			if got := layoutOf(l, graphOf(t, run(t, l, l.Counts(c.paths...), c.config), "f")); got != c.want {
				t.Errorf("the layout is %q, want %q", got, c.want)
			}
		})
	}
}

func TestASplitMustShrinkTheHotFragment(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: Func("f", ShortBranch(Equal, "tiny"), Label("done"), Ret(), Label("tiny"), Trap())})
	plan := run(t, l, l.Counts(Ran(9, "f", "done")), passes.Config{Split: true, SplitAllCold: true})
	if got, want := layoutOf(l, graphOf(t, plan, "f")), "f done tiny"; got != want {
		t.Errorf("the layout is %q, want %q", got, want)
	}
}

func TestWithoutBlockCountsTheCompilersSplitStays(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Frames: true, Text: Seq(
		Func("f.cold", Work(1), Jump("back")),
		Func("f", Branch(Equal, "f.cold"), Label("back"), Ret()),
		Func("_start", Call("f"), Exit()))})
	counts := l.Counts()
	counts.Heats[l.Func("f").Index] = program.Heat{Ran: true, Bytes: 100}
	for split, want := range map[bool]string{true: "f back | f.cold", false: "f back f.cold"} {
		if got := layoutOf(l, graphOf(t, run(t, l, counts, passes.Config{Split: split}), "f")); got != want {
			t.Errorf("with splitting %t, the layout is %q, want %q", split, got, want)
		}
	}
}

func TestBranchIslandsNeedRoomToPad(t *testing.T) {
	l := Lift(t, Program{Kernel: true, Relocs: true, Text: detours()})
	plan := run(t, l, l.Counts(Ran(100, "f", "hot", "done")), passes.Config{Split: true, SplitAllCold: true})
	if got, want := layoutOf(l, graphOf(t, plan, "f")), "f hot done | rare error"; got != want {
		t.Errorf("the layout is %q, want %q", got, want)
	}
}

func TestThreadingSkipsABlockThatOnlyJumps(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: Func("f", Branch(Equal, "hop"), Label("done"), Ret(),
		Label("hop"), Jump("goal"), Label("goal"), Work(1), Ret())})
	g := graphOf(t, run(t, l, l.Counts(Ran(7, "f", "hop", "goal")), passes.Config{}), "f")
	want := program.Edge{Target: l.Addr("goal"), To: g.BlockAt(l.Addr("goal")), Count: 7}
	if got := g.Blocks[0].Taken; got != want {
		t.Errorf("the branch is %+v, want %+v", got, want)
	}
	if hop := g.Blocks[g.BlockAt(l.Addr("hop"))]; hop.Exit != program.Stop || hop.Count != 0 {
		t.Errorf("the block that was skipped is %+v, want it empty", hop)
	}
}

func TestThreadingEndsInACycleOfJumps(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: Func("f", Work(1), Label("ping"), Jump("pong"), Label("pong"), Jump("ping"))})
	g := graphOf(t, run(t, l, l.Counts(Ran(1, "f", "ping", "pong", "ping")), passes.Config{}), "f")
	if next := g.Blocks[g.Blocks[0].Next.To]; next.Exit != program.Goto {
		t.Errorf("the entry leads to %+v, which no longer loops", next)
	}
}

func TestOnlyPLTCallsThatRanAreBypassed(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Imports: []string{"puts", "mcount", "exit"}, Text: Seq(
		Func("f", Call("mcount"), Call("g"), Label("hot call"), Call("puts"), Branch(Equal, "rare"),
			Label("done"), Call("exit"), Ret(),
			Label("rare"), Call("puts"), Ret()),
		Func("g", Ret()))})
	for bypass, want := range map[bool][]string{true: {"hot call"}, false: nil} {
		g := graphOf(t, run(t, l, l.Counts(Ran(5, "f", "done")), passes.Config{BypassPLT: bypass}), "f")
		var got []string
		for id := range g.Blocks {
			for _, edit := range g.EditsOf(&g.Blocks[id]) {
				got = append(got, l.LabelAt(edit.At))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("with bypassing %t, the calls at %q are replaced, want %q", bypass, got, want)
		}
	}
}

func TestKeepWithinRoomMovesOnlyWhatNoTraceNames(t *testing.T) {
	l := Lift(t, Program{Kernel: true, Text: Seq(
		Func("f", Branch(Equal, "plain"), Label("calls"), Call("g"), Work(12), Ret(), Label("plain"), Work(8), Ret()),
		Func("g", Ret()))})
	room := l.Fragment("f").Room().Size()
	for name, c := range map[string]struct {
		size passes.Sizer
		fits bool
		want string
	}{
		"it fits":        {func(*program.Graph) uint64 { return room }, true, "f calls plain"},
		"one block over": {func(g *program.Graph) uint64 { return room - 2 + uint64(len(g.Layout[0])) }, true, "f calls | plain"},
		"it never fits":  {func(*program.Graph) uint64 { return 2 * room }, false, "f calls | plain"},
	} {
		g := l.Graph("f")
		fits := passes.KeepWithinRoom(l.Program, g, c.size)
		if got := layoutOf(l, g); got != c.want || fits != c.fits {
			t.Errorf("%s: the layout is %q and fits: %t; want %q and %t", name, got, fits, c.want, c.fits)
		}
	}
}

func TestAFunctionStaysInOnePieceWhereAllCodeIsFar(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: detours()})
	l.Program.Far = program.AllFar
	plan := run(t, l, l.Counts(Ran(100, "f", "hot", "done")), passes.Config{Split: true, SplitAllCold: true})
	if g := graphOf(t, plan, "f"); len(g.Layout) != 1 {
		t.Errorf("the layout is %q, want one fragment", layoutOf(l, g))
	}
}

func TestAShuffleDependsOnItsSeedAlone(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: detours()})
	shuffle := func(seed uint64) string {
		return layoutOf(l, graphOf(t, run(t, l, l.Counts(), passes.Config{Shuffle: true, Seed: seed}), "f"))
	}
	seen := map[string]bool{}
	for seed := range uint64(20) {
		layout := shuffle(seed)
		seen[layout] = true
		if again := shuffle(seed); again != layout {
			t.Errorf("seed %d gives %q and then %q", seed, layout, again)
		}
	}
	if len(seen) < 10 {
		t.Errorf("20 seeds give only %d layouts", len(seen))
	}
}

func TestPrologueStaysBehindItsCheck(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: Func("f", Branch(Equal, "grow"), Label("frame"), Branch(Equal, "done"), Label("body"), Ret(), Label("done"), Ret(), Label("grow"), Trap())})
	l.Fragment("f").PrologueEnd = l.Addr("frame") + 1
	plan := run(t, l, l.Counts(Ran(9, "f", "frame", "done")), passes.Config{ReverseBlocks: true})
	if got, want := layoutOf(l, graphOf(t, plan, "f")), "f frame grow done body"; got != want {
		t.Errorf("the layout is %q, want %q", got, want)
	}
}
