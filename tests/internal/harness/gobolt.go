package harness

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/rewrite"
)

// Gobolt is the path of the command under test.
type Gobolt string

// BuildGobolt builds the command into dir, unless the variable GOBOLT_UNDER_TEST has the path of one to try.
func BuildGobolt(dir string) (Gobolt, error) {
	path := filepath.Join(dir, "gobolt")
	if given := os.Getenv("GOBOLT_UNDER_TEST"); given != "" {
		return Gobolt(path), exec.Command("cp", given, path).Run()
	}
	out, err := exec.Command("go", "build", "-o", path, "github.com/gobolt/gobolt/cmd/gobolt").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building gobolt: %w\n%s", err, out)
	}
	return Gobolt(path), nil
}

// Main is the body of a TestMain: it builds the command, stores its path in gobolt, and runs the tests.
func Main(m *testing.M, gobolt *Gobolt) {
	dir, err := os.MkdirTemp("", "gobolt-tests")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	*gobolt, err = BuildGobolt(dir)
	if err != nil {
		os.RemoveAll(dir)
		log.Fatal(err)
	}
	m.Run()
}

// Try runs gobolt, which may fail, but must not take long over it.
func (g Gobolt) Try(t testing.TB, args ...string) Outcome {
	t.Helper()
	return Command{Args: slices.Concat([]string{string(g)}, args), Limit: programLimit}.Run(t)
}

// Must runs gobolt, which has to succeed. It gets as long as any tool, since some inputs are huge.
func (g Gobolt) Must(t testing.TB, args ...string) Outcome {
	t.Helper()
	outcome := Command{Args: slices.Concat([]string{string(g)}, args)}.Run(t)
	if outcome.Exit != 0 {
		t.Fatalf("gobolt %q: %v", args, outcome)
	}
	return outcome
}

// Optimize runs "gobolt optimize --verify" and returns what --stats wrote.
func (g Gobolt) Optimize(t testing.TB, in, out string, flags ...string) rewrite.Result {
	t.Helper()
	stats := filepath.Join(t.TempDir(), "stats.json")
	g.Must(t, slices.Concat([]string{"optimize", in, "-o", out, "--verify", "--stats", stats}, flags)...)
	var result rewrite.Result
	if err := json.Unmarshal(ReadFile(t, stats), &result); err != nil {
		t.Fatalf("--stats: %v", err)
	}
	for _, tally := range []rewrite.Tally{result.Functions, result.Bytes} {
		if tally.Free+tally.Rigid+tally.Pinned != tally.Total || tally.Moved > tally.Free+tally.Rigid {
			t.Errorf("--stats does not add up: %+v", tally)
		}
	}
	return result
}

// Shuffle is Optimize with --shuffle.
func (g Gobolt) Shuffle(t testing.TB, in, out string, seed int, flags ...string) rewrite.Result {
	t.Helper()
	return g.Optimize(t, in, out, slices.Concat([]string{"--shuffle", fmt.Sprint(seed)}, flags)...)
}

// Shuffled returns the program with all of its files shuffled.
func (g Gobolt) Shuffled(t *testing.T, program Program, seed int, flags ...string) Program {
	t.Helper()
	return program.Derive(t, func(in, out string) {
		t.Helper()
		if result := g.Shuffle(t, in, out, seed, flags...); result.Functions.Moved == 0 || result.Bytes.Moved == 0 {
			t.Errorf("seed %d moved nothing in %s: %+v", seed, filepath.Base(in), result.Reasons)
		}
	})
}

// InEveryMode runs a program shuffled, instrumented, and optimized from its counts, and returns the three.
func (g Gobolt) InEveryMode(t *testing.T, original Program, flags ...string) (all []Program) {
	t.Helper()
	want, counting := original.Output(t), g.Instrumented(t, original, flags...)
	counting.Expect(t, want, "instrumented")
	optimized := original.Derive(t, func(in, out string) {
		if g.Optimize(t, in, out, append(flags, "--data", ProfileOf(counting.Main()))...).Functions.Moved == 0 {
			t.Error("nothing moved")
		}
	})
	optimized.Expect(t, want, "optimized")
	once := g.Shuffled(t, original, 1, flags...)
	once.Expect(t, want, "shuffled")
	return []Program{once, counting, optimized}
}

// OverExisting runs "gobolt optimize" onto an existing output. If it fails, it
// must do so with exit 1 and one line, and leave the output's folder untouched.
func (g Gobolt) OverExisting(t *testing.T, what, in string, flags ...string) Outcome {
	t.Helper()
	const precious = "an earlier output"
	out := filepath.Join(t.TempDir(), "out")
	WriteFile(t, out, []byte(precious))
	outcome := g.Try(t, slices.Concat([]string{"optimize", in, "-o", out}, flags)...)
	if outcome.Exit == 0 {
		return outcome
	}
	oneLine := regexp.MustCompile(`^[^\x00-\x1f]+\n$`).MatchString(outcome.Stderr)
	if outcome.Exit != 1 || !oneLine || outcome.Stdout != "" || strings.Contains(outcome.Stderr, "runtime error") {
		t.Errorf("%s: want exit 1 and one line, got %v", what, outcome)
	}
	entries, err := os.ReadDir(filepath.Dir(out))
	if err != nil || len(entries) != 1 || string(ReadFile(t, out)) != precious {
		t.Errorf("%s: the output or its folder changed: %v, %v", what, entries, err)
	}
	return outcome
}

// Converted returns the fdata that gobolt makes of a recording.
func (g Gobolt) Converted(t *testing.T, binary, data string, flags ...string) string {
	t.Helper()
	return g.Must(t, slices.Concat([]string{"profile", "convert", binary, data, "-o", "-"}, flags)...).Stdout
}
