package metrics_test

import (
	"testing"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/addrmap"
	. "github.com/gobolt/gobolt/internal/elf/elftest"
	"github.com/gobolt/gobolt/internal/elf/output"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/tool/metrics"
	"github.com/gobolt/gobolt/passes"
)

// sample takes a branch over 200 cold bytes, runs a loop twice, and leaves by a call and a jump.
func sample() Item {
	return Seq(
		Func("f", Compare(0), Branch(Equal, "loop"),
			Label("rare"), Work(100),
			Label("loop"), Work(1), ShortBranch(Less, "loop"),
			Label("leave"), Call("g"), Jump("done"),
			Label("dead"), Trap(),
			Label("done"), Ret()),
		Func("g", Ret()))
}

var (
	samplePath = Ran(10, "f", "loop", "loop", "leave", "done")
	asCompiled = metrics.Executed{Instructions: 90, Calls: 10, Jumps: 10,
		Forward: metrics.Branches{Executed: 10, Taken: 10}, Backward: metrics.Branches{Executed: 20, Taken: 10}}
	reordered = metrics.Executed{Instructions: 80, Calls: 10,
		Forward: metrics.Branches{Executed: 10}, Backward: metrics.Branches{Executed: 20, Taken: 10}}
)

// footprints takes the steps of a rewrite as far as the map.
func footprints(t *testing.T, l *Lifted, counts *program.Counts, config passes.Config, limits ...table.Limited) (before, after metrics.Footprint) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	old, err := metrics.Before(l.Pool, l.Program, counts)
	check(err)
	assembler := emit.NewAssembler(l.Program)
	config.Size = assembler.EntrySize
	plan, err := passes.Run(l.Pool, l.Program, counts, config)
	check(err)
	plan, _, err = emit.TrimToBudget(l.Pool, plan, assembler, limits)
	check(err)
	predicted, err := old.After(l.Pool, plan)
	check(err)
	img, err := output.New(l.File.File, l.Program.Arch.PageSize())
	check(err)
	defer img.Close()
	placement, err := emit.Place(l.Pool, plan, assembler, img)
	check(err)
	return old.Footprint(addrmap.New(nil)), predicted.Footprint(placement.Map)
}

// fullTable has no room for any function to move.
type fullTable struct{}

func (fullTable) Limit(*program.Program) table.Limit { return table.Limit{What: "rows"} }

func (fullTable) Cost(*program.Program, *program.Function, []*addrmap.Fragment) int { return 1 }

func TestFiguresBeforeAndAfter(t *testing.T) {
	wantBefore := metrics.Footprint{HotBytes: 128, HotPages: 1, Executed: asCompiled}
	improved := metrics.Footprint{HotBytes: 64, HotPages: 1, Executed: reordered}
	for name, c := range map[string]struct {
		program Program
		limits  []table.Limited
		want    metrics.Footprint
	}{
		"a program":                 {Program{Relocs: true}, nil, improved},
		"a file that may not grow":  {Program{Kernel: true, Relocs: true}, nil, improved},
		"a file with fixed entries": {Program{Kernel: true}, nil, improved},
		"a function that is left":   {Program{Kernel: true, Relocs: true}, []table.Limited{fullTable{}}, wantBefore},
	} {
		t.Run(name, func(t *testing.T) {
			c.program.Text = sample()
			l := Lift(t, c.program)
			before, after := footprints(t, l, l.Counts(samplePath), passes.Config{OrderBlocks: true}, c.limits...)
			if before != wantBefore {
				t.Errorf("before:\n%+v, want\n%+v", before, wantBefore)
			}
			if after != c.want {
				t.Errorf("after:\n%+v, want\n%+v", after, c.want)
			}
		})
	}
}

func TestABypassedPLTCallCountsAsIndirect(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Imports: []string{"puts"}, Data: Object("hook", Word(0)),
		Text: Func("f", Call("puts"), CallThrough("hook"), Ret())})
	before, after := footprints(t, l, l.Counts(Ran(3, "f")), passes.Config{BypassPLT: true})
	if want := (metrics.Executed{Instructions: 9, Calls: 6, IndirectCalls: 3, PLTCalls: 3}); before.Executed != want {
		t.Errorf("before: %+v, want %+v", before.Executed, want)
	}
	if want := (metrics.Executed{Instructions: 9, Calls: 6, IndirectCalls: 6}); after.Executed != want {
		t.Errorf("after: %+v, want %+v", after.Executed, want)
	}
}

func TestFunctionsWithoutBlockCountsAreHotAsAWhole(t *testing.T) {
	rigid := func(name string) Item { return Func(name, Work(40), Bytes(0xe2, 0xfc), Ret()) } // loop has no long form
	l := Lift(t, Program{Relocs: true, Text: Seq(rigid("f"), Func("idle", Work(4096), Ret()), Align(64), rigid("g"))})
	before, after := footprints(t, l, l.Counts(Ran(1, "f"), Ran(1, "g")), passes.Config{})
	if want := (metrics.Footprint{HotBytes: 256, HotPages: 2}); before != want {
		t.Errorf("before: %+v, want %+v", before, want)
	}
	if want := (metrics.Footprint{HotBytes: 256, HotPages: 1}); after != want {
		t.Errorf("after: %+v, want %+v", after, want)
	}
}
