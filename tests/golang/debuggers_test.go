package golang

import (
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var newDelve = flag.String("dlv", "", "the `path` of a Delve for the releases that are newer than Debian's")

// rarePaths is the argument with which the sample "debugged" runs its cold code.
const rarePaths = "rare"

// A signal for preemption would end a step in its handler.
var undisturbed = []string{"GODEBUG=asyncpreemptoff=1", "GOGC=off", "TERM=dumb"}

// stop returns the place of the sample's line that is marked "stop: NAME".
func stop(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata", "debugged", "main.go"))
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%s:%d", path, lineWith(t, path, "stop: "+name))
}

func breakpoints(t *testing.T) []string {
	return []string{"break main.settle", "break main.reject",
		"break " + stop(t, "hot"), "break " + stop(t, "cold"), "break " + stop(t, "callee"), "break " + stop(t, "generic")}
}

// incidental is what differs from run to run, or with the layout.
var incidental = regexp.MustCompile(`0x[0-9a-f]+|\.cold(\.\d+)?|Thread \d+ "[^"]*" hit |(?i:goroutine|process|thread)[ (]+\d+|(?m)^(\[Switching|\d{4}-\d\d-\d\dT).*\n|(?m)^\n`)

// debug runs a debugger, which finds its commands in the file that script is given the name of.
func debug(t *testing.T, commands []string, args func(script string) []string) string {
	script := filepath.Join(t.TempDir(), "script")
	harness.WriteFile(t, script, []byte(strings.Join(commands, "\n")+"\n"))
	outcome := harness.Command{Args: args(script), Env: append(undisturbed, "XDG_CONFIG_HOME="+t.TempDir()), Limit: time.Minute}.Run(t)
	if outcome.Exit != 0 {
		t.Fatalf("%v\n%s", outcome, outcome.Stdout)
	}
	return strings.ReplaceAll(outcome.Stdout+outcome.Stderr, script, "")
}

// inGDB also steps from the hot part into the cold one and back.
func inGDB(t *testing.T, p harness.Program) string {
	commands := slices.Concat([]string{"set print thread-events off"}, breakpoints(t), []string{
		"run " + rarePaths, "info args", "continue", "info locals", "continue", "continue",
		"next", "next", "next", "next", "info locals", "backtrace", "step", "backtrace full 2", "finish",
		"continue", "backtrace", "continue", "backtrace full 3", "finish", "next", "next", "next", "info locals",
		"delete 1-5", "continue", "info locals", "continue"})
	return debug(t, commands, func(script string) []string {
		return []string{"gdb", "-nx", "-batch", "-iex", "set auto-load off", "-x", script, p.Main()}
	})
}

// inDelve steps only within a block, as Delve does not follow a step from one part of a function to another.
func inDelve(t *testing.T, dlv string, p harness.Program) string {
	commands := slices.Concat(breakpoints(t), []string{
		"continue", "args", "continue", "locals", "next", "continue", "continue",
		"continue", "args", "locals", "stack", "step", "stack 3", "stepout", "clear 2",
		"continue", "stack -full 3", "goroutines -with curloc main.complain", "frame 1 args", "stepout",
		"continue", "args", "locals", "continue", "exit"})
	return debug(t, commands, func(script string) []string {
		return []string{dlv, "exec", "--check-go-version=false", "--allow-non-terminal-interactive", "--init", script, p.Main(), "--", rarePaths}
	})
}

// checkSessions wants the same session with each rewrite as with the original, where it must show all of expected.
func checkSessions(t *testing.T, session func(harness.Program) string, original harness.Program, rewrites []harness.Program, expected ...string) {
	want := incidental.ReplaceAllString(session(original), "")
	for _, text := range expected {
		if !strings.Contains(want, text) {
			t.Fatalf("the original's session lacks %q:\n%s", text, want)
		}
	}
	for i, p := range rewrites {
		if got := incidental.ReplaceAllString(session(p), ""); got != want {
			t.Errorf("rewrite %d: %s", i, harness.FirstDifference(got, want))
		}
	}
}

// checkDebuggers lets gdb judge, and Delve too if there is one for the release.
func checkDebuggers(t *testing.T, v variant, original harness.Program, rewrites []harness.Program) {
	checkSessions(t, func(p harness.Program) string { return inGDB(t, p) }, original, rewrites, "limit = 20", "excess = 1", "in main.reject", "21 9 3 150")
	dlv := *newDelve
	if v.root == debianRoot {
		dlv = "dlv"
	}
	if dlv != "" {
		checkSessions(t, func(p harness.Program) string { return inDelve(t, dlv, p) }, original, rewrites, "limit = 20", "excess = 1", "in main.reject", "21 9 3 150")
	}
}
