package coverage

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// traced is what a tracefile says of one source file.
type traced struct {
	lines     map[int]uint64
	functions map[string]uint64
}

func readTracefile(t *testing.T, path string) map[string]traced {
	t.Helper()
	files := map[string]traced{}
	var file traced
	for line := range strings.Lines(string(harness.ReadFile(t, path))) {
		kind, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		first, second, _ := strings.Cut(rest, ",")
		number, _ := strconv.ParseUint(first, 10, 64)
		switch kind {
		case "SF":
			file = traced{map[int]uint64{}, map[string]uint64{}}
			files[rest] = file
		case "FNDA":
			file.functions[second] = number
		case "DA":
			file.lines[int(number)], _ = strconv.ParseUint(second, 10, 64)
		}
	}
	return files
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// runIn runs a command in a folder, and wants an exit status.
func runIn(t *testing.T, dir string, status int, args ...string) harness.Outcome {
	t.Helper()
	out := harness.Command{Args: args, Dir: dir}.Run(t)
	if out.Exit != status {
		t.Fatalf("%q: %v; want the status %d", args, out, status)
	}
	return out
}

func coverIn(t *testing.T, dir string, status int, args ...string) harness.Outcome {
	t.Helper()
	return runIn(t, dir, status, append([]string{string(gobolt), "cover"}, args...)...)
}

func wantMatch(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("nothing matches %q in:\n%.3000s", pattern, text)
	}
}
