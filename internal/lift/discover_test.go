package lift_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	. "github.com/gobolt/gobolt/internal/elf/elftest"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/program"
)

func TestFragmentsFollowSymbolsAndUnwindEntries(t *testing.T) {
	text := Seq(
		Func("_start", Call("sized"), Call("unsized"), Exit()),
		Func("sized", Work(3), Ret()),
		Align(16), Asm("unsized", Work(1), Ret()),
		Func("last", Ret()))
	for name, c := range map[string]struct {
		program Program
		want    []string
	}{
		"symbols":  {Program{Relocs: true}, []string{"_start 21/32", "sized 7/16", "unsized 3/16", "last 1/1"}},
		"stripped": {Program{Stripped: true, Frames: true}, []string{"sub_401000 21/32", "sub_401020 7/16", "sub_401030 3/16", "sub_401040 1/1"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.program.Text = text
			var got []string
			for _, frag := range Lift(t, c.program).Program.Fragments {
				got = append(got, fmt.Sprintf("%s %d/%d", frag.Name, frag.Size(), frag.Room().Size()))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("the fragments, with their size and room, are %q, want %q", got, c.want)
			}
		})
	}
}

func TestBytesBetweenFunctionsAreUnexplained(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: Seq(Func("f", Ret()), Label("gap"), Bytes(1, 2, 3), Func("g", Ret()))})
	if gap := l.Fragment("gap"); !gap.Unexplained || gap.Start != l.Addr("gap") || gap.Func.Treatment == program.Free {
		t.Errorf("the gap is %+v, want a fragment of its own that is unexplained and not free", gap)
	}
}

func TestPLTEntriesHaveNamesAndNoFragments(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Imports: []string{"puts", "abort"}, Text: Func("f", Call("puts"), Call("abort"))})
	want := map[addr.In]string{l.Addr("puts"): "puts", l.Addr("abort"): "abort"}
	if !maps.Equal(l.Program.PLT, want) || len(l.Program.Fragments) != 1 {
		t.Errorf("the PLT is %v beside %d fragments, want %v beside 1", l.Program.PLT, len(l.Program.Fragments), want)
	}
}

func TestEntriesKnowHowTheyAreNamed(t *testing.T) {
	body := Seq(Work(4), Ret())
	l := Lift(t, Program{Relocs: true, Data: Pointer("stored"), Text: Seq(
		Func("_start", Call("called"), Lea("taken"), Exit()),
		Func("called", Jump("jumped")), Func("jumped", body), Func("stored", body), Func("taken", body), Func("unused", body))})
	for name, want := range map[string]program.RefKind{
		"called": program.ByCall, "jumped": program.ByJump, "stored": program.ByPointer, "taken": program.ByAddress, "unused": 0,
	} {
		if got := l.Fragment(name).RefKinds &^ program.ByOwnJump; got != want {
			t.Errorf("%s is named by %#b, want %#b", name, got, want)
		}
	}
}

func TestFunctionsThatNeverReturn(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Frames: true, Imports: []string{"abort", "puts"}, Text: Seq(
		Func("aborts", Call("abort")),
		Func("passesOn", Call("aborts")),
		Func("spins", Label("again"), Work(1), ShortJump("again")),
		Func("mayReturn", ShortBranch(Equal, "out"), Call("abort"), Label("out"), Ret()),
		Func("tailCalls", Jump("puts")))})
	for name, want := range map[string]bool{"aborts": true, "passesOn": true, "spins": true, "mayReturn": false, "tailCalls": false} {
		if got := l.Program.NeverReturns(l.Addr(name)); got != want {
			t.Errorf("NeverReturns(%s) = %t, want %t", name, got, want)
		}
	}
}

func TestColdFragmentsJoinTheirFunction(t *testing.T) {
	for name, c := range map[string]struct {
		other  string
		body   Item
		caller Item
		joins  bool
	}{
		"by its name":             {"f.cold", Trap(), nil, true},
		"by its jump back":        {"other", Seq(Work(1), Jump("back")), nil, true},
		"not a tail call's":       {"other", Ret(), nil, false},
		"not one that is called":  {"f.cold", Ret(), Call("f.cold"), false},
		"not one that is pointed": {"other", Seq(Work(1), Jump("back")), Lea("other"), false},
	} {
		t.Run(name, func(t *testing.T) {
			l := Lift(t, Program{Relocs: true, Frames: true, Text: Seq(
				Func(c.other, c.body),
				Func("f", Branch(Equal, c.other), Label("back"), Ret()),
				Func("_start", Call("f"), c.caller, Exit()))})
			want := []*program.InputFragment{l.Fragment("f")}
			if c.joins {
				want = append(want, l.Fragment(c.other))
			}
			if got := l.Func("f").Fragments; !slices.Equal(got, want) {
				t.Errorf("f has %d fragments and starts with %s, want %d and f", len(got), got[0].Name, len(want))
			}
		})
	}
}
