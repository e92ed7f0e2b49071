package kernel

import (
	"bytes"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// callCounts is how often one function entered another, by their names.
type callCounts map[[2]string]uint64

func readCounts(t *testing.T, profile string) callCounts {
	t.Helper()
	counts := callCounts{}
	for line := range strings.Lines(gobolt.Must(t, "profile", "merge", profile, "-o", "-", "--format", "fdata").Stdout) {
		f := strings.Fields(line)
		if len(f) != 8 || f[5] != "0" {
			continue
		}
		n, err := strconv.ParseUint(f[7], 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		caller, _, _ := strings.Cut(f[1], "/")
		callee, _, _ := strings.Cut(f[4], "/")
		counts[[2]string{caller, callee}] += n
		counts[[2]string{"", callee}] += n
	}
	return counts
}

// expect takes "" for all callers.
func (c callCounts) expect(t *testing.T, caller, callee string, want uint64) {
	t.Helper()
	if got := c[[2]string{caller, callee}]; got != want {
		t.Errorf("%s was entered %d times from %q, want %d", callee, got, caller, want)
	}
}

func TestVerifyChecksTheRegisterOfAThunk(t *testing.T) {
	in, out := small{relocated: true, room: ampleRoom}.link(t), filepath.Join(t.TempDir(), "out")
	gobolt.Must(t, "instrument", in, "-o", out, "--verify")
	const saves, pushRAX, pushRCX = "\x50\x51\x52", "\xff\xf0", "\xff\xf1"
	raw := harness.ReadFile(t, out)
	if !bytes.Contains(raw, []byte(saves+pushRAX)) {
		t.Fatal("the call through the thunk has no probe for its target")
	}
	harness.WriteFile(t, out, bytes.Replace(raw, []byte(saves+pushRAX), []byte(saves+pushRCX), 1))
	if got := gobolt.Try(t, "verify", in, out); got.Exit != 1 || !strings.Contains(got.Stdout+got.Stderr, "thunk_rcx") {
		t.Errorf("verify takes a probe of another register: %v", got)
	}
}
