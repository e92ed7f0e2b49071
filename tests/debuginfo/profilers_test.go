package debuginfo

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var withPerf = flag.Bool("perf", false, "also check DWARF with perf, which needs the right to record")

func TestDWARFInProfilers(t *testing.T) {
	t.Parallel()
	tools := map[string]func(*testing.T, harness.Program) string{"valgrind": valgrindErrors}
	if *withPerf {
		tools["perf"] = perfHotLines
	}
	for name, view := range tools {
		for _, variant := range []string{"gcc -O2 bfd pie -gdwarf-5", "clang -O1 lld nopie -gdwarf-4"} {
			t.Run(name+"/"+variant, func(t *testing.T) {
				t.Parallel()
				original, _ := debugForm{source: "watched.c", variant: variant}.build(t)
				want := view(t, original)
				if strings.Count(want, "watched.c:") < 2 {
					t.Fatalf("no lines for the original:\n%s", want)
				}
				rewritten := gobolt.Shuffled(t, original, 1)
				if !harness.Moved(t, original, rewritten, "overrun") || !harness.Moved(t, original, rewritten, "divide") {
					t.Error("the code did not move")
				}
				got := view(t, rewritten)
				t.Log(got)
				if difference := harness.FirstDifference(got, want); difference != "" {
					t.Error(difference)
				}
			})
		}
	}
}

// valgrindErrors returns memcheck's report, with its stacks.
func valgrindErrors(t *testing.T, program harness.Program) string {
	t.Helper()
	outcome := harness.Command{Args: []string{"valgrind", "-q", "--vgdb=no", program.Main()}, Env: []string{harness.NoDebugServers}}.Run(t)
	if outcome.Exit != 0 {
		t.Fatalf("valgrind: %v", outcome)
	}
	// A stack ends at main, but not at main.cold.
	return regexp.MustCompile(`.*\(below main\).*\n|==\d+==|0x[0-9A-Fa-f]+|\.cold(\.\d+)?`).ReplaceAllString(outcome.Stderr, "")
}

// perfHotLines returns each function and line that has a twentieth of the samples.
func perfHotLines(t *testing.T, program harness.Program) string {
	t.Helper()
	data := filepath.Join(t.TempDir(), "perf.data")
	harness.Must(t, "perf", "record", "-q", "--no-buildid", "-e", "cpu-clock:u", "-F", "1000", "-o", data, program.Main(), "spin")
	report := harness.Command{Args: []string{"perf", "report", "-i", data, "--stdio", "-q", "--sort", "symbol,srcline"}, Env: []string{harness.NoDebugServers}}.Run(t)
	shares := map[string]float64{}
	for line := range strings.Lines(report.Stdout) {
		var share float64
		var function, place string
		if _, err := fmt.Sscanf(line, "%f%% [.] %s %s", &share, &function, &place); err == nil {
			function, _, _ = strings.Cut(function, ".cold")
			shares[function+" "+place] += share
		}
	}
	maps.DeleteFunc(shares, func(_ string, share float64) bool { return share < 5 })
	return strings.Join(slices.Sorted(maps.Keys(shares)), "\n")
}
