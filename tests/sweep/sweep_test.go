package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestEachBinaryIsListedOnce(t *testing.T) {
	dir := t.TempDir()
	program, hard, soft, script := filepath.Join(dir, "program"), filepath.Join(dir, "hard"), filepath.Join(dir, "soft"), filepath.Join(dir, "script")
	harness.WriteFile(t, program, harness.ReadFile(t, "/bin/true"))
	harness.WriteFile(t, script, []byte("#!/bin/sh\n"))
	harness.Must(t, "ln", program, hard)
	harness.Must(t, "ln", "-s", program, soft)
	got := binariesAmong([]string{dir, soft, program, hard, script, filepath.Join(dir, "missing")})
	if !slices.Equal(got, []string{program}) {
		t.Errorf("listed %q", got)
	}
}

// A stand-in for gobolt fails in the way that its input's name says.
func TestFailuresAreToldApart(t *testing.T) {
	s := sweep{gobolt: filepath.Join(t.TempDir(), "gobolt"), scratch: t.TempDir(), workers: 2, limit: time.Minute}
	harness.WriteFile(t, s.gobolt, []byte(`#!/bin/sh
case $1-$2 in
optimize-odd*) echo "gobolt: $2: odd bytes at 0x$$" >&2; exit 1 ;;
optimize-bug) echo "gobolt: internal error in f" >&2; exit 1 ;;
optimize-*) : >"$4"; echo '{"bytes": {"total": 2000000, "moved": 500000}}' ;;
verify-wrong) exit 1 ;;
verify-panic) exit 2 ;;
verify-killed) kill -KILL $$ ;;
esac
`))
	got := report(s.tryAll(t.Context(), []string{"good", "odd1", "odd2", "bug", "wrong", "panic", "killed"}))
	for _, want := range []string{"verified | 1 |", "Refused | 2 |", "Crashes | 3 |", "Mismatches | 1 |",
		"2.0 MB", "25.0% moved", "| odd bytes at … | 2 | `odd1` |", "`wrong` mismatched"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
	if left, err := os.ReadDir(s.scratch); err != nil || len(left) > 0 {
		t.Errorf("outputs are left: %v %v", left, err)
	}
}
