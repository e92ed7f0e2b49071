package harness

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/rewrite"
)

// Gobolt is the path of the command under test.
type Gobolt string

// BuildGobolt builds the command into dir.
func BuildGobolt(dir string) (Gobolt, error) {
	path := filepath.Join(dir, "gobolt")
	out, err := exec.Command("go", "build", "-o", path, "github.com/gobolt/gobolt/cmd/gobolt").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building gobolt: %w\n%s", err, out)
	}
	return Gobolt(path), nil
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
