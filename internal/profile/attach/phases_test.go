package attach_test

import (
	"slices"
	"testing"

	. "github.com/gobolt/gobolt/internal/elf/elftest"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/program"
)

func TestPhasesGoToTheBlocks(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: Seq(
		Func("f", Label("test"), Branch(Equal, "late"), Label("early"), Ret(), Label("late"), Ret()), Func("idle", Ret()))})
	attached := attach.Attached{Counts: *l.Counts(Ran(1, "f", "early"), Ran(1, "f", "late"))}
	attached.AddPhases(l.Program, []profile.Phase{
		{{To: l.Addr("f"), Count: 5}, {From: l.Addr("test"), To: l.Addr("early"), Count: 5}, {To: l.Addr("idle"), Count: 1}},
		{{From: l.Addr("test"), To: l.Addr("late"), Count: 7}},
	})
	got := attached.Of(l.Func("f")).Graph.Phases
	want := []program.PhaseCount{{Phase: 1, Count: 5}, {Phase: 1, Block: 1, Count: 5}, {Phase: 2, Count: 7}, {Phase: 2, Block: 2, Count: 7}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
