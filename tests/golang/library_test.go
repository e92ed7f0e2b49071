package golang

import (
	"flag"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var libraryTests = flag.String("library", "sync,reflect,encoding/json", "the `packages` of Go's library whose own tests judge the rewrites")

var passedTest = regexp.MustCompile(`(?m)^--- PASS: (\S+)`)

// readsBlockOrder takes all instructions between two addresses for one write barrier, which holds only in the compiler's order of the blocks.
const readsBlockOrder = "TestUnsafePoint"

// The instrumented run is also the training.
func TestLibrarysOwnTests(t *testing.T) {
	for name := range strings.SplitSeq(*libraryTests, ",") {
		t.Run(name, func(t *testing.T) {
			source := strings.TrimSpace(harness.Must(t, "go", "list", "-f", "{{.Dir}}", name).Stdout)
			passed := func(p harness.Program) (names []string) {
				c := harness.Command{Args: []string{p.Main(), "-test.short", "-test.v"}, Dir: source, Limit: harness.BuildLimit}
				for _, match := range passedTest.FindAllStringSubmatch(c.Run(t).Stdout, -1) {
					names = append(names, match[1])
				}
				return names
			}
			original := variant{cgo: true}.make(t, ".", "test -c", name)
			want := passed(original)
			if len(want) == 0 {
				t.Fatal("no test passes in the original")
			}
			check := func(mode string, p harness.Program) {
				checkAllMoved(t, original, p)
				got := passed(p)
				t.Logf("%s: %d tests pass, and %d in the original", mode, len(got), len(want))
				if lost := slices.DeleteFunc(slices.Clone(want), func(test string) bool { return slices.Contains(got, test) || test == readsBlockOrder }); len(lost) > 0 {
					t.Errorf("%s: these no longer pass: %s", mode, lost)
				}
			}
			check("shuffled", shuffleAll(t, original, 1))
			counting := gobolt.Instrumented(t, original)
			check("instrumented", counting)
			check("optimized", original.Derive(t, func(in, out string) { gobolt.Optimize(t, in, out, "--data", harness.ProfileOf(counting.Main())) }))
		})
	}
}

func TestOptimizesItself(t *testing.T) {
	t.Parallel()
	input, dir := stripped.build(t, "stress").Main(), t.TempDir()
	optimized := harness.Gobolt(filepath.Join(dir, "gobolt"))
	result := gobolt.Optimize(t, string(gobolt), string(optimized), "--strip-debug", "--train", "{} optimize /bin/sh --shuffle 1 -o "+filepath.Join(dir, "sh"))
	if 10*result.Bytes.Moved < 9*result.Bytes.Total {
		t.Errorf("only %d of %d bytes moved", result.Bytes.Moved, result.Bytes.Total)
	}
	want, got := filepath.Join(dir, "want"), filepath.Join(dir, "got")
	gobolt.Shuffle(t, input, want, 1)
	optimized.Shuffle(t, input, got, 1)
	if !slices.Equal(harness.ReadFile(t, got), harness.ReadFile(t, want)) {
		t.Error("the optimized gobolt writes another output")
	}
}
