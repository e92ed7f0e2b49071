package application

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestFailedCheckGivesTheBisectLine(t *testing.T) {
	t.Parallel()
	for name, selection := range map[string][]string{"one file": {"lib/plugin.so"}, "all": {"--all", "--only", "./lib"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := newApplication(t)
			args := append([]string{"optimize", "-o", "fast", "--train", workload, "--stats", "stats.json", "--save-profile", "counts"}, selection...)
			unmoved := fmt.Sprintf("nm lib/plugin.so | grep -q '%x t busy$'", harness.ReadELF(t, in.path("lib/plugin.so")).Symbol(t, "busy").Value)

			message := in.expectError(t, "lib/plugin.so: nothing was written", append(args, "--check", unmoved)...)
			in.expectMissing(t, "fast", "stats.json", "counts")
			_, line, _ := strings.Cut(message, "at fault: ")
			bisect := in.command()
			bisect.Args = []string{"sh", "-c", line}
			if got := bisect.Run(t); got.Stdout != "--skip-funcs 'busy/1'\n" && got.Stdout != "--skip-funcs 'busy'\n" {
				t.Errorf("%s\nprints %q: %v", line, got.Stdout, got)
			}

			in.must(t, append(args, "--check", workload+" && ! "+unmoved)...)
		})
	}
}

func TestSavedProfileOfOneFile(t *testing.T) {
	t.Parallel()
	in := newApplication(t)
	in.expectError(t, "exit status 1", "optimize", "bin/static", "-o", "out", "--train", "{}; false", "--save-profile", "counts")
	in.expectError(t, "would overwrite", "optimize", "bin/static", "-o", "out", "--train", "{}", "--save-profile", "bin/static")
	in.expectMissing(t, "out", "counts")

	got := in.must(t, "optimize", "bin/static", "-o", "out", "--train", "{}; false", "--save-profile", "counts", "--allow-failure")
	if !strings.Contains(got.Stderr, "warning: the training command failed: exit status 1") {
		t.Errorf("no word of the failure: %s", got.Stderr)
	}
	in.must(t, "optimize", "bin/static", "-o", "again", "--data", "counts")
	if entries := gobolt.Counts(t, in.path("counts")).Entries("main"); entries != 1 || !moved(t, in.path("bin/static"), in.path("again"), "busy") {
		t.Errorf("the saved profile has %d runs, or moves nothing", entries)
	}
	if again := harness.Must(t, in.path("again")).Stdout; again != got.Stdout {
		t.Errorf("the output prints %q, not %q", again, got.Stdout)
	}
}
