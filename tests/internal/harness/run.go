// Package harness builds gobolt and the sample programs, and runs them.
package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Limits that only a hang should reach, even on a busy machine.
const (
	toolLimit    = 3 * time.Minute
	programLimit = 30 * time.Second
)

// Command is a process to run.
type Command struct {
	Args  []string
	Dir   string
	Env   []string      // added to the test's own
	Limit time.Duration // 0 is long enough for any tool
}

// Outcome is how a process ended.
type Outcome struct {
	Stdout, Stderr string
	Exit           int    // -1 after a signal, or if the kernel refuses the file
	Status         string // such as "exit status 1" or "signal: aborted"
	TimedOut       bool
}

// String gives the status and the start of the standard error.
func (o Outcome) String() string {
	if o.TimedOut {
		return "timed out"
	}
	return strings.TrimSpace(fmt.Sprintf("%s\n%.1500s", o.Status, o.Stderr))
}

// Run runs the command to its end. A command that is missing fails the test.
func (c Command) Run(t testing.TB) Outcome {
	t.Helper()
	if c.Limit == 0 {
		c.Limit = toolLimit
	}
	ctx, cancel := context.WithTimeout(t.Context(), c.Limit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env = c.Dir, append(os.Environ(), c.Env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = c.Limit
	err := cmd.Run()
	if errors.Is(err, syscall.ENOEXEC) {
		return Outcome{Exit: -1, Status: err.Error()}
	}
	if cmd.ProcessState == nil && !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("cannot run %s: %v", c.Args[0], err)
	}
	return Outcome{
		Stdout: stdout.String(), Stderr: stderr.String(),
		Exit: cmd.ProcessState.ExitCode(), Status: cmd.ProcessState.String(),
		TimedOut: ctx.Err() != nil,
	}
}

// Try runs a tool that may fail.
func Try(t testing.TB, args ...string) Outcome {
	t.Helper()
	return Command{Args: args}.Run(t)
}

// Must runs a tool that has to succeed.
func Must(t testing.TB, args ...string) Outcome {
	t.Helper()
	outcome := Try(t, args...)
	if outcome.Exit != 0 {
		t.Fatalf("%s: %v", strings.Join(args, " "), outcome)
	}
	return outcome
}

// ReadFile returns the contents of a file that has to exist.
func ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// WriteFile writes an executable file.
func WriteFile(t testing.TB, path string, data []byte) {
	t.Helper()
	// A child forked meanwhile would hold the file open for writing, and running
	// it would then fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, data, 0o755); err != nil {
		t.Fatal(err)
	}
}

// BuildLimit leaves time to compile Go's library for two machines, beside other tests.
const BuildLimit = 15 * time.Minute

// NoDebugServers keeps the readers of DWARF off the network.
const NoDebugServers = "DEBUGINFOD_URLS="

// FirstDifference shows where two texts part, or returns "".
func FirstDifference(got, want string) string {
	a, b := strings.Split(got+"\n(end)", "\n"), strings.Split(want+"\n(end)", "\n")
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return fmt.Sprintf("after\n%s\n--- comes\n%s\n--- but the original has\n%s", strings.Join(a[max(0, i-5):i], "\n"),
				strings.Join(a[i:min(len(a), i+3)], "\n"), strings.Join(b[i:min(len(b), i+3)], "\n"))
		}
	}
	return ""
}
