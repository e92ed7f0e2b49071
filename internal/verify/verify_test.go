package verify_test

import (
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap/note"
	. "github.com/gobolt/gobolt/internal/elf/elftest"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/verify"
	"github.com/gobolt/gobolt/rewrite"
)

func sample() Program {
	return Program{Relocs: true, Frames: true,
		Text: Seq(
			Func("_start", Label("immediate"), Set(1), Label("call"), Call("pick"), CallThrough("hook"), Exit()),
			Func("pick", Compare(1), Label("branch"), ShortBranch(Above, "zero"), Switch("table"),
				Label("zero"), Set(10), Ret(),
				Label("one"), Set(40), Ret()),
			Func("add", Add(2), Ret()),
			Func("stays", Call("add"), Ret())),
		ReadOnly: Seq(Label("table"), Distance("zero", "table"), Distance("one", "table")),
		Data:     Seq(Object("hook", Pointer("add")), Object("number", Word(7))),
	}
}

// moveAll returns a rewrite of the file, in which only the function "stays" does.
func moveAll(t *testing.T, f *File) *input.File {
	t.Helper()
	output := filepath.Join(t.TempDir(), "rewritten")
	_, err := rewrite.Optimize(t.Context(), rewrite.Options{Input: f.Path, Output: output, MoveAll: true, SkipFuncs: []string{"stays"}})
	if err != nil {
		t.Fatal(err)
	}
	return Open(t, output)
}

func TestARightRewriteIsAccepted(t *testing.T) {
	f := sample().Build(t)
	out := moveAll(t, f)
	if got := Run(t, out.Handle().Name()); got != 42 || out.Entry == f.Entry {
		t.Fatalf("the rewrite starts at %s and exits with %d, want a new address and 42", out.Entry, got)
	}
	report, err := verify.Compare(parallel.NewPool(t.Context(), 1), f.File, out)
	if err != nil {
		t.Fatal(err)
	}
	if report.Err() != nil || len(report.Checked) == 0 || len(report.Unchecked) > 0 {
		t.Errorf("the report is %+v", report)
	}
}

func TestDamageIsFound(t *testing.T) {
	f := sample().Build(t)
	out := moveAll(t, f)
	m, _, err := note.Read(out)
	if err != nil {
		t.Fatal(err)
	}
	offsetOf := func(a addr.In) int {
		s := out.SectionAt(a)
		return int(s.Offset) + int(a-s.Start)
	}
	moved := func(label string) int { return offsetOf(addr.In(m.Exact(f.Addr(label)))) }
	unmoved := func(label string) int { return offsetOf(f.Addr(label)) }
	const entryField, firstIndexEntry = 24, 12

	for name, c := range map[string]struct {
		offset      int
		place, what string
	}{
		"an operand":                {moved("immediate") + 1, "_start+0x0", "became"},
		"a call in moved code":      {moved("call") + 1, "_start+0x5", `"callq 0x401020" became`},
		"a call in code that stays": {unmoved("stays") + 1, "stays+0x0", `"callq 0x401050" became`},
		"a branch's sense":          {moved("branch"), "pick+0x5", "the fall-through led to"},
		"a branch's target":         {moved("branch") + 1, "pick+0x5", "not its counterpart"},
		"a jump table":              {unmoved("table") + 4, ".rodata+0x4", "the table entry"},
		"a pointer":                 {unmoved("hook"), "hook+0x0", "the pointer to"},
		"other data":                {unmoved("number"), "number+0x0", "in no known pointer"},
		"the traps in old code":     {unmoved("add"), "add+0x0", "not filled with traps"},
		"the entry point":           {entryField, "_start+0x0", "the entry point"},
		"the index of unwind rules": {int(out.Segment(elf.PT_GNU_EH_FRAME).Offset) + firstIndexEntry, "", ".eh_frame_hdr does not"},
	} {
		t.Run(name, func(t *testing.T) {
			data := slices.Clone(out.Data)
			data[c.offset] ^= 1
			damaged, err := input.Parse(data)
			if err != nil {
				t.Fatal(err)
			}
			report, err := verify.Compare(parallel.NewPool(t.Context(), 1), f.File, damaged)
			if err != nil {
				t.Fatal(err)
			}
			isWanted := func(d verify.Difference) bool {
				return strings.HasPrefix(d.Place, c.place) && strings.Contains(d.What, c.what)
			}
			if !slices.ContainsFunc(report.Differences, isWanted) {
				t.Errorf("the differences are %q, want %q at %q", report.Differences, c.what, c.place)
			}
		})
	}
}

func TestFilesThatAreNoPairAreRefused(t *testing.T) {
	f := sample().Build(t)
	rewritten := moveAll(t, f).Handle().Name()
	other := sample()
	other.Text = Seq(other.Text, Func("more", Ret()))
	for want, paths := range map[string][2]string{
		"name it first":     {rewritten, f.Path},
		"was not made from": {other.Build(t).Path, rewritten},
	} {
		if _, err := verify.Files(parallel.NewPool(t.Context(), 1), paths[0], paths[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q in it", err, want)
		}
	}
}
