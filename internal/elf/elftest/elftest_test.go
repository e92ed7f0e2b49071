package elftest_test

import (
	"path/filepath"
	"testing"

	. "github.com/gobolt/gobolt/internal/elf/elftest"
	"github.com/gobolt/gobolt/rewrite"
)

func TestEachKindOfFileRunsBeforeAndAfterARewrite(t *testing.T) {
	for name, p := range map[string]Program{
		"static":       {Relocs: true},
		"fixed":        {Relocs: true, Frames: true, Imports: []string{"abs"}, BuildID: []byte("12345678")},
		"PIE":          {Relocs: true, Frames: true, PIE: true, Imports: []string{"abs"}, Init: "idle", InitArray: []string{"idle"}},
		"no relocs":    {PIE: true, Frames: true},
		"stripped":     {Stripped: true, Frames: true},
		"stripped PIE": {Stripped: true, Frames: true, PIE: true},
	} {
		t.Run(name, func(t *testing.T) {
			var library Item
			if p.Imports != nil {
				library = Seq(Bytes(0x89, 0xc7), Call("abs")) // mov %eax, %edi
			}
			p.Text = Seq(
				Func("_start", Set(1), Call("pick"), CallThrough("hook"), library, Exit()),
				Func("pick", Compare(1), ShortBranch(Above, "zero"), Switch("table"),
					Label("zero"), Set(10), Ret(),
					Label("one"), Set(40), Ret()),
				Func("add", Add(2), Ret()),
				Func("idle", Work(4), Ret()))
			p.ReadOnly = Seq(Label("table"), Distance("zero", "table"), Distance("one", "table"))
			p.Data = Object("hook", Pointer("add"))
			f := p.Build(t)
			if got := Run(t, f.Path); got != 42 {
				t.Fatalf("the program exits with %d, want 42", got)
			}

			output := filepath.Join(t.TempDir(), "shuffled")
			if _, err := rewrite.Optimize(t.Context(), rewrite.Options{Input: f.Path, Output: output, Shuffle: true, Verify: true}); err != nil {
				t.Fatal(err)
			}
			if got := Run(t, output); got != 42 {
				t.Errorf("its rewrite exits with %d, want 42", got)
			}
			if Open(t, output).Entry == f.Entry && p.Relocs {
				t.Error("_start did not move")
			}
		})
	}
}
