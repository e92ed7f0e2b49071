package passes_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/gobolt/gobolt/internal/elf/elftest"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/passes"
)

// movesOf lists the functions that move. A star marks one that moves whole, and brackets one that only makes room.
func movesOf(plan *program.Plan) string {
	var names []string
	for _, f := range plan.Functions {
		name, move := f.Name(), plan.Moves[f.Index]
		if move.Kind == program.Whole {
			name += "*"
		}
		if move.Evicted {
			name = "(" + name + ")"
		}
		if move.Kind != program.Stays {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func orderOf(plan *program.Plan) string {
	var names []string
	for _, frag := range plan.OutputFragments {
		name := frag.Owner().Name()
		if frag.Cold {
			name += ".cold"
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func leaf(name string) Item { return Func(name, Work(7), Ret()) }

func TestWhichFunctionsMove(t *testing.T) {
	text := Seq(leaf("hot"), leaf("idle"),
		Func("rigid", Work(1), Bytes(0xe2, 0xfc), Ret()), // loop has no long form
		leaf("pinned"),
		Func("reader", Call("pinned"), Load("pinned"), Ret()))
	paths := []Path{Ran(5, "hot"), Ran(5, "rigid"), Ran(5, "pinned")}
	for name, c := range map[string]struct {
		program Program
		config  passes.Config
		want    string
	}{
		"those that ran":                 {Program{Relocs: true}, passes.Config{}, "hot rigid*"},
		"all":                            {Program{Relocs: true}, passes.Config{MoveAll: true}, "hot idle rigid* reader"},
		"a shuffle":                      {Program{Relocs: true}, passes.Config{Shuffle: true}, "hot idle rigid* reader"},
		"no relocations":                 {Program{}, passes.Config{}, "hot"},
		"all, if the file cannot grow":   {Program{Kernel: true, Relocs: true}, passes.Config{}, "hot idle* rigid* reader*"},
		"only to change, at fixed entry": {Program{Kernel: true}, passes.Config{}, "hot"},
	} {
		t.Run(name, func(t *testing.T) {
			c.program.Text = text
			c.program.Frames = !c.program.Kernel
			l := Lift(t, c.program)
			if got := movesOf(run(t, l, l.Counts(paths...), c.config)); got != c.want {
				t.Errorf("%q move, want %q", got, c.want)
			}
		})
	}
}

func TestFunctionsThatFallIntoEachOtherMoveAsOne(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: Seq(Asm("first", Work(2)), Asm("second", Work(2), Ret()), leaf("idle"))})
	plan := run(t, l, l.Counts(Ran(1, "second")), passes.Config{})
	want := []*program.InputFragment{l.Fragment("first"), l.Fragment("second")}
	if len(plan.OutputFragments) != 1 || !slices.Equal(plan.OutputFragments[0].Fragments, want) {
		t.Errorf("%q move as %q, want first and second in one fragment", movesOf(plan), orderOf(plan))
	}
}

func TestFunctionOrders(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: Seq(leaf("callee"), leaf("rare"), leaf("busy"), Func("caller", Work(2), Call("callee"), Work(3), Ret()))})
	counts := l.Counts(Ran(100, "callee"), Ran(1, "rare"), Ran(80, "busy"), Ran(70, "caller"))
	for order, want := range map[passes.FunctionOrder]string{
		passes.AsInput: "callee rare busy caller",
		passes.ByCount: "callee busy caller rare",
		passes.ByCalls: "caller callee busy rare",
	} {
		if got := orderOf(run(t, l, counts, passes.Config{FunctionOrder: order})); got != want {
			t.Errorf("order %d is %q, want %q", order, got, want)
		}
	}
}

func TestColdFragmentsFollowHotOnesAndPrecedeCodeThatNeverRan(t *testing.T) {
	l := Lift(t, Program{Kernel: true, Relocs: true, Text: Seq(leaf("idle"), detours(), leaf("g"))})
	plan := run(t, l, l.Counts(Ran(9, "f", "hot", "done"), Ran(9, "g")), passes.Config{Split: true, FunctionOrder: passes.AsInput})
	if got, want := orderOf(plan), "f g f.cold idle"; got != want {
		t.Errorf("the order is %q, want %q", got, want)
	}
}

func TestAlignment(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Frames: true, Data: Pointer("held"), Text: Seq(leaf("called"), leaf("held"), Func("rigid", Work(1), Bytes(0xe2, 0xfc), Ret()))})
	got := map[string]uint64{}
	for _, frag := range run(t, l, l.Counts(), passes.Config{MoveAll: true}).OutputFragments {
		got[frag.Owner().Name()] = frag.Align
	}
	if want := map[string]uint64{"called": 2, "held": 16, "rigid": 64}; !maps.Equal(got, want) {
		t.Errorf("the alignments are %v, want %v", got, want)
	}
}

// Pinned functions cut the text into stretches, none of which is long enough for both hot functions.
func TestHotCodeIsNotCutIntoPieces(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: Seq(
		Func("hot1", Work(1500), Ret()), leaf("idle"), Func("pinned", Bytes(0x06), Ret()), Func("hot2", Work(1500), Ret()))})
	counts := l.Counts(Ran(1, "hot1"), Ran(1, "hot2"))
	if plan := run(t, l, counts, passes.Config{Reuse: true}); !plan.ReusesText || !plan.HotApart || movesOf(plan) != "hot1 hot2" {
		t.Errorf("%q move, with the hot code apart: %t", movesOf(plan), plan.HotApart)
	}
	if plan := run(t, l, counts, passes.Config{Reuse: true, ReuseAlways: true}); plan.HotApart {
		t.Error("the hot code is apart, although the old text was asked for")
	}
}

func TestHotCodeIsCutRatherThanDoubleTheFile(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: Seq(
		Func("hot1", Work(40000), Ret()), leaf("idle"), Func("pinned", Bytes(0x06), Ret()), Func("hot2", Work(40000), Ret()))})
	if plan := run(t, l, l.Counts(Ran(1, "hot1"), Ran(1, "hot2")), passes.Config{Reuse: true}); !plan.ReusesText || plan.HotApart {
		t.Errorf("the text is reused: %t, with the hot code apart: %t", plan.ReusesText, plan.HotApart)
	}
}

func TestReusingTheText(t *testing.T) {
	// The hot code needs 133 bytes in a row, and the cheapest such stretch is the one that holds both hot functions.
	sized := func(name string, size int) Item { return Func(name, Work(size/2-1), Ret()) }
	text := Seq(sized("far", 256), sized("hot1", 48), sized("between", 48), sized("hot2", 48), sized("beyond", 256))
	for name, c := range map[string]struct {
		relocs bool
		config passes.Config
		reuses bool
		want   string
	}{
		"always":                    {true, passes.Config{Reuse: true, ReuseAlways: true}, true, "hot1 (between) hot2"},
		"not for less than a page":  {true, passes.Config{Reuse: true}, false, "hot1 hot2"},
		"not where old copies stay": {false, passes.Config{Reuse: true, ReuseAlways: true}, false, "hot1 hot2"},
	} {
		t.Run(name, func(t *testing.T) {
			l := Lift(t, Program{Relocs: c.relocs, Text: text})
			plan := run(t, l, l.Counts(Ran(1, "hot1"), Ran(1, "hot2")), c.config)
			if got := movesOf(plan); got != c.want || plan.ReusesText != c.reuses {
				t.Errorf("%q move and reuse the text: %t; want %q and %t", got, plan.ReusesText, c.want, c.reuses)
			}
		})
	}
}

func TestCallersLieByCalleesThatRunLess(t *testing.T) {
	const pairs = 200
	var text []Item
	var paths []Path
	for i := range pairs {
		caller, callee := fmt.Sprint("caller", i), fmt.Sprint("callee", i)
		text = append(text,
			Func(caller, Work(60), Branch(Equal, caller+".done"), Label(caller+".call"), Call(callee), Label(caller+".done"), Ret()),
			Func(callee, Work(60), Ret()))
		paths = append(paths, Ran(500, caller, caller+".done"), Ran(500, caller, caller+".call", caller+".done"), Ran(500, callee))
	}
	l := Lift(t, Program{Relocs: true, Text: Seq(text...)})
	order := strings.Fields(orderOf(run(t, l, l.Counts(paths...), passes.Config{})))
	for i := range pairs {
		caller, callee := slices.Index(order, fmt.Sprint("caller", i)), slices.Index(order, fmt.Sprint("callee", i))
		if callee != caller+1 {
			t.Fatalf("caller%d is at place %d, and its callee at %d", i, caller, callee)
		}
	}
}
