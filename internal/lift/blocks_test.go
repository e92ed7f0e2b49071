package lift_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/gobolt/gobolt/internal/elf/elftest"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/program"
)

// describeBlocks gives each block's label, the sizes of its body, jump and padding, and its exit.
func describeBlocks(l *Lifted, g *program.Graph) (blocks []string) {
	edge := func(e program.Edge) string {
		if e.To == program.Outside {
			return "outside " + l.LabelAt(e.Target)
		}
		return l.LabelAt(g.Blocks[e.To].Start)
	}
	for _, b := range g.Blocks {
		var exit string
		switch b.Exit {
		case program.Stop:
			exit = "stop"
		case program.Trap:
			exit = "trap"
		case program.Goto:
			exit = "to " + edge(b.Next)
		case program.Branch:
			exit = "to " + edge(b.Taken) + " or " + edge(b.Next)
		}
		blocks = append(blocks, fmt.Sprintf("%s %d+%d+%d %s", l.LabelAt(b.Start), b.BodySize, b.JumpSize, b.PadSize, exit))
	}
	return blocks
}

func TestBlocks(t *testing.T) {
	const nop = 0x90
	for name, c := range map[string]struct {
		body Item
		want []string
	}{
		"a call ends no block": {
			Seq(Work(1), Call("g"), Work(1), Ret()),
			[]string{"f 10+0+0 stop"}},
		"a diamond": {
			Seq(Compare(0), ShortBranch(Equal, "else"), Label("then"), Work(2), Jump("end"), Label("else"), Work(1), Label("end"), Ret()),
			[]string{"f 5+2+0 to else or then", "then 4+5+0 to end", "else 2+0+0 to end", "end 1+0+0 stop"}},
		"padding before a loop is dropped": {
			Seq(Work(3), Bytes(nop, nop), Label("loop"), Work(1), ShortBranch(Less, "loop"), Label("end"), Ret()),
			[]string{"f 6+0+2 to loop", "loop 2+2+0 to loop or end", "end 1+0+0 stop"}},
		"nops that align nothing stay": {
			Seq(Work(1), Bytes(nop), Label("loop"), ShortBranch(Less, "loop"), Label("end"), Ret()),
			[]string{"f 3+0+0 to loop", "loop 0+2+0 to loop or end", "end 1+0+0 stop"}},
		"tail calls leave the function": {
			Seq(Branch(Equal, "g"), Label("tail"), Jump("g")),
			[]string{"f 0+6+0 to outside g or tail", "tail 0+5+0 to outside g"}},
		"a last call that never returns is followed by a trap": {
			Seq(Work(1), Call("abort")),
			[]string{"f 7+0+0 trap"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := Lift(t, Program{Relocs: true, Frames: true, Imports: []string{"abort"}, Text: Seq(Func("f", c.body), Func("g", Ret()))})
			g := l.Graph("f")
			if got := describeBlocks(l, g); !slices.Equal(got, c.want) {
				t.Errorf("the blocks are\n%q, want\n%q", got, c.want)
			}
			if err := g.Check(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestBlocksOfTheEntryComeBeforeThoseOfAColdFragment(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Frames: true, Text: Seq(
		Func("f.cold", Work(1), Jump("back")),
		Func("f", Branch(Equal, "f.cold"), Label("back"), Ret()),
		Func("_start", Call("f"), Exit()))})
	want := []string{"f 0+6+0 to f.cold or back", "back 1+0+0 stop", "f.cold 2+5+0 to back"}
	if got := describeBlocks(l, l.Graph("f")); !slices.Equal(got, want) {
		t.Errorf("the blocks are\n%q, want\n%q", got, want)
	}
}

func TestJumpTables(t *testing.T) {
	distances := Seq(Distance("case0", "table"), Distance("case1", "table"), Distance("case2", "table"))
	pointers := Seq(Pointer("case0"), Pointer("case1"), Pointer("case2"))
	for name, c := range map[string]struct {
		program     Program
		jump, table Item
		namedBy     program.RefKind
		copied      uint64 // bytes, for a file whose own table must go on leading to the old code
	}{
		"distances":                     {Program{Relocs: true, PIE: true}, Switch("table"), distances, program.ByTable, 0},
		"pointers":                      {Program{Relocs: true}, FixedSwitch("table"), pointers, program.ByPointer, 0},
		"distances without relocations": {Program{PIE: true, Frames: true}, Switch("table"), distances, program.ByTable, 12},
		"pointers without relocations":  {Program{Frames: true}, FixedSwitch("table"), pointers, program.ByTable, 24},
	} {
		t.Run(name, func(t *testing.T) {
			c.program.ReadOnly = Seq(Label("table"), c.table)
			c.program.Text = Seq(Func("_start", Call("f"), Exit()), Func("f", Compare(2), ShortBranch(Above, "default"), c.jump,
				Label("case0"), Add(1), Label("case1"), Add(2), Label("case2"), Add(3), Label("default"), Ret()))
			l := Lift(t, c.program)
			if got := l.Func("f").Verdict; got.Treatment != program.Free {
				t.Fatalf("f is %v", got)
			}
			var cases []string
			for _, b := range l.Graph("f").Blocks {
				if b.RefKinds&c.namedBy != 0 {
					cases = append(cases, l.LabelAt(b.Start))
				}
			}
			if want := []string{"case0", "case1", "case2"}; !slices.Equal(cases, want) {
				t.Errorf("the table names the blocks %q, want %q", cases, want)
			}
			var copied uint64
			for _, table := range l.Program.JumpTables {
				copied += table.Size()
			}
			if copied != c.copied {
				t.Errorf("%d bytes of tables are to be copied, want %d", copied, c.copied)
			}
		})
	}
}
