package lift_test

import (
	"slices"
	"testing"

	. "github.com/gobolt/gobolt/internal/elf/elftest"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

var free = program.Verdict{Treatment: program.Free}

func rigid(why reason.Reason) program.Verdict {
	return program.Verdict{Treatment: program.Rigid, Reason: why}
}

func pinned(why reason.Reason) program.Verdict {
	return program.Verdict{Treatment: program.Pinned, Reason: why}
}

type verdicts map[string]program.Verdict

func (want verdicts) check(t *testing.T, l *Lifted) {
	t.Helper()
	for name, verdict := range want {
		if got := l.Func(name).Verdict; got != verdict {
			t.Errorf("%s is %s (%s), want %s (%s)", name, got.Treatment, got.Reason.Code(), verdict.Treatment, verdict.Reason.Code())
		}
	}
}

func TestTreatments(t *testing.T) {
	plain := Seq(Work(4), Ret())
	callsItself := Seq(Call("inner"), Ret(), Label("inner"), Ret())
	loop := Seq(Label("again"), Work(1), Bytes(0xe2, 0xfc), Ret()) // loop again
	for name, c := range map[string]struct {
		program Program
		want    verdicts
	}{
		"plain code": {
			Program{Relocs: true, Text: Func("f", plain)},
			verdicts{"f": free}},
		"a call into its own middle": {
			Program{Relocs: true, Text: Func("f", callsItself)},
			verdicts{"f": rigid(reason.InnerCall)}},
		"a jump into an instruction": {
			Program{Relocs: true, Text: Func("f", ShortBranch(Equal, "unlocked"), Bytes(0xf0), Label("unlocked"), Bytes(0xff, 0x07), Ret())}, // lock incl (%rdi)
			verdicts{"f": rigid(reason.OverlappingInstructions)}},
		"a branch that has only a short form": {
			Program{Relocs: true, Text: Func("f", loop)},
			verdicts{"f": rigid(reason.ShortOnlyBranch)}},
		"what is rigid cannot move without relocations": {
			Program{Text: Func("f", loop)},
			verdicts{"f": pinned(reason.ShortOnlyBranch)}},
		"the address of a label": {
			Program{Relocs: true, Text: Func("f", Lea("inner"), Work(1), Label("inner"), Ret())},
			verdicts{"f": rigid(reason.LabelArithmetic)}},
		"a pointer into its middle": {
			Program{Relocs: true, Data: Pointer("inner"), Text: Func("f", Work(1), Label("inner"), Ret())},
			verdicts{"f": rigid(reason.InnerPointer)}},
		"falling into the next function": {
			Program{Relocs: true, Text: Seq(Asm("f", Work(2)), Asm("g", plain), Func("h", plain))},
			verdicts{"f": rigid(reason.FallsThrough), "g": rigid(reason.FallsThrough), "h": free}},
		"a short jump from rigid code": {
			Program{Relocs: true, Text: Seq(Func("f", ShortBranch(Equal, "g"), loop), Func("g", plain), Func("h", plain))},
			verdicts{"g": rigid(reason.ShortJump), "h": free}},
		"a short jump from free code": {
			Program{Relocs: true, Text: Seq(Func("f", ShortJump("g")), Func("g", plain))},
			verdicts{"f": free, "g": free}},
		"a cold fragment binds its function": {
			Program{Relocs: true, Frames: true, Text: Seq(Func("f", Jump("f.cold")), Func("f.cold", loop), Func("_start", Call("f"), Exit()))},
			verdicts{"f": rigid(reason.ShortOnlyBranch)}},
		"a split stack": {
			Program{Relocs: true, Text: Seq(Func("f", Call("__morestack"), Ret(), plain), Func("__morestack", plain))},
			verdicts{"f": rigid(reason.SplitStack)}},
		"its bytes are loaded": {
			Program{Relocs: true, Frames: true, Text: Seq(Func("f", plain), Func("g", Call("f"), Load("f"), Ret()))},
			verdicts{"f": pinned(reason.ReadAsData), "g": free}},
		"between two markers": {
			Program{Relocs: true, Text: Seq(Func("before", plain), Align(16), Symbol("module_start"), Func("f", plain), Symbol("module_end"),
				Func("beside", plain), Func("after", plain))},
			verdicts{"f": pinned(reason.BetweenSymbols), "after": free, "before": free}},
	} {
		t.Run(name, func(t *testing.T) { c.want.check(t, Lift(t, c.program)) })
	}
}

// The jump that a rewrite puts at an old entry can be longer than the function's symbol.
// Its bytes read as other code, and so do those of its neighbours, which may then jump into it.
func TestJumpThatOverhangsItsSymbolKeepsItsTarget(t *testing.T) {
	const toNextAligned = 32 - 5
	l := Lift(t, Program{Text: Seq(Func("neighbour", ShortJump("inside")),
		Align(32), Func("tiny", Bytes(0xe9), Label("inside"), Bytes(toNextAligned, 0)), Bytes(0, 0),
		Align(32), Func("copy", Work(4), Ret()))})
	if !slices.ContainsFunc(l.Fragment("tiny").Refs, func(ref program.Ref) bool { return ref.Target == l.Addr("copy") }) {
		t.Errorf("the references are %+v, and none leads to %s", l.Fragment("tiny").Refs, l.Addr("copy"))
	}
}
