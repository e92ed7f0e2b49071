package emit_test

import (
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addrmap"
	. "github.com/gobolt/gobolt/internal/elf/elftest"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/passes"
)

// rows is a table that takes one row for each function that moves.
type rows int

func (r rows) Limit(*program.Program) table.Limit {
	return table.Limit{Room: int(r), What: "rows", Cure: "add rows"}
}

func (rows) Cost(*program.Program, *program.Function, []*addrmap.Fragment) int { return 1 }

func (e *emitted) checkTrimmed(t *testing.T, want map[string]program.MoveKind, warning string) {
	t.Helper()
	for name, kind := range want {
		if got := e.plan.Moves[e.Func(name).Index].Kind; got != kind {
			t.Errorf("%s has the move %d, want %d", name, got, kind)
		}
	}
	got, _, _ := strings.Cut(strings.Join(e.warnings, "\n"), ";")
	if got != warning || len(e.warnings) > 1 {
		t.Errorf("the warnings are %q, want %q", e.warnings, warning)
	}
}

func TestAFullTableLeavesTheFunctionsOfLeastWorth(t *testing.T) {
	leaf := func(name string) Item { return Func(name, Work(7), Ret()) }
	for name, c := range map[string]struct {
		kernel     bool
		room       rows
		warm, cool program.MoveKind
		warning    string
	}{
		"room for all":         {true, 3, program.Reshaped, program.Reshaped, ""},
		"room for two":         {true, 2, program.Reshaped, program.Stays, "1 function was left as it was, for lack of rows"},
		"room for one":         {true, 1, program.Stays, program.Stays, "2 functions were left as they were, for lack of rows"},
		"a file that may grow": {false, 0, program.Reshaped, program.Reshaped, ""},
	} {
		t.Run(name, func(t *testing.T) {
			l := Lift(t, Program{Kernel: c.kernel, Relocs: true, Text: Seq(leaf("cool"), leaf("hot"), leaf("warm"), Align(16))})
			e := emitCode(t, l, l.Counts(Ran(1, "cool"), Ran(100, "hot"), Ran(10, "warm")), passes.Config{}, c.room)
			e.checkTrimmed(t, map[string]program.MoveKind{"hot": program.Reshaped, "warm": c.warm, "cool": c.cool}, c.warning)
		})
	}
}

// brimful fills its 16 bytes, and needs a jump more when its blocks are reversed. Its call keeps that block from being split off.
func brimful(name string) Item {
	return Func(name, Work(1), ShortBranch(Equal, name+".end"), Call("startup_64"), Work(3), Label(name+".end"), Ret())
}

func TestCodeThatOutgrowsTheTextMovesInItsOldShape(t *testing.T) {
	l := Lift(t, Program{Kernel: true, Relocs: true, Text: Seq(brimful("cool"), brimful("hot"), Func("spare", Ret()), Align(64))})
	e := emitCode(t, l, l.Counts(Ran(1, "cool", "cool.end"), Ran(100, "hot", "hot.end")), passes.Config{ReverseBlocks: true})
	e.checkTrimmed(t, map[string]program.MoveKind{"hot": program.Whole, "cool": program.Whole}, "2 functions moved in their old shape, for lack of room for code")
	if got, want := e.newAddr("hot"), l.Addr("cool").Unmoved(); got != want {
		t.Errorf("hot is at %s, want it first, at %s", got, want)
	}
}

func TestCodeThatOutgrowsItsFixedPlaceStays(t *testing.T) {
	roomy := Func("roomy", ShortBranch(Equal, "end"), Work(1), Label("end"), Ret())
	l := Lift(t, Program{Kernel: true, Text: Seq(roomy, brimful("tight"))})
	e := emitCode(t, l, l.Counts(), passes.Config{ReverseBlocks: true})
	e.checkTrimmed(t, map[string]program.MoveKind{"roomy": program.Reshaped, "tight": program.Stays},
		"1 function was left as it was, for lack of room at their own address")
	if got, want := e.newAddr("roomy"), l.Addr("roomy").Unmoved(); got != want {
		t.Errorf("roomy is at %s, want %s as before", got, want)
	}
}
