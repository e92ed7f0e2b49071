package kernel

import (
	"strconv"
	"strings"
	"testing"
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
