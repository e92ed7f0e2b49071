package golang

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// The programs for x86-64 are in tests/programs.
func TestDebianProgramsForARM64(t *testing.T) {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(cache, "gobolt", "arm64")
	harness.Must(t, "../fetch-arm64", root, "shfmt", "gojq")
	script, err := filepath.Abs("../programs/run-workload")
	if err != nil {
		t.Fatal(err)
	}
	for name, work := range map[string]struct{ train, more []string }{
		"shfmt": {[]string{script}, []string{"--simplify", "--to-json", "--filename", "x.bash"}},
		"gojq":  {[]string{"-n", "[range(200)] | add"}, []string{"-n", `[range(999) | tostring | try (test("7$") // error) catch @base64] | group_by(.) | map(length)`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			original := harness.Program{Toolchain: harness.AArch64(), Dir: t.TempDir(), Files: []string{"program"}}
			harness.WriteFile(t, original.Main(), harness.ReadFile(t, filepath.Join(root, "usr/bin", name)))
			run := func(p harness.Program, args []string) string {
				c := p.Command(args...)
				c.Args = append([]string{"sh", "-c", `exec "$@" <"$0"`, script}, c.Args...)
				outcome := c.Run(t)
				if outcome.Exit != 0 || outcome.Stdout == "" {
					t.Fatalf("%q: %v", args, outcome)
				}
				return outcome.Stdout
			}
			counting := gobolt.Instrumented(t, original)
			run(counting, work.train)
			optimized := original.Derive(t, func(in, out string) { gobolt.Optimize(t, in, out, "--data", harness.ProfileOf(counting.Main())) })
			want := run(original, work.more)
			for _, rewritten := range []harness.Program{counting, optimized, gobolt.Shuffled(t, original, 1)} {
				checkAllMoved(t, original, rewritten)
				if difference := harness.FirstDifference(run(rewritten, work.more), want); difference != "" {
					t.Error(difference)
				}
			}
		})
	}
}
