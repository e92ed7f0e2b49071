package bisect

import (
	"bytes"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestDebugFileNamesFunctions(t *testing.T) {
	t.Parallel()
	in, debug := harness.StripApart(t, linkPlanted(t, "-g"))
	if got := gobolt.Must(t, "inspect", in, "--functions", "--debug-file", debug).Stdout; !strings.Contains(got, "innocent") {
		t.Errorf("inspect lacks the names:\n%s", got)
	}
	gobolt.Must(t, "instrument", in, "-o", in+".inst", "--debug-file", debug)
	harness.Must(t, in+".inst", "-")
	profile := harness.ProfileOf(in + ".inst")
	if calls := gobolt.Counts(t, profile).Calls("misbehaves", "alone"); calls != 1 {
		t.Errorf("the profile has %d calls from misbehaves to alone, want 1", calls)
	}
	for _, flags := range [][]string{{"--data", profile}, {"--train", "{} -"}, {"--shuffle", "1"}} {
		gobolt.Optimize(t, in, in+".out", append(flags, "--debug-file", debug, "--skip-funcs", "al.ne")...)
		if skipped, moved := harness.Try(t, in+".out", "a"), harness.Try(t, in+".out", "p"); skipped.Exit != 0 || moved.Exit != 1 {
			t.Errorf("%q: want alone to stay and the others to move, got %v and %v", flags, skipped, moved)
		}
	}
}

func TestDebugFileErrors(t *testing.T) {
	t.Parallel()
	in, debug := harness.StripApart(t, linkPlanted(t))
	_, other := harness.StripApart(t, linkPlanted(t, "-O0"))
	before := harness.ReadFile(t, debug)
	for want, args := range map[string][]string{
		other + ": has the build-id":  {"optimize", in, "-o", in + ".out", "--shuffle", "1", "--debug-file", other},
		in + ".none: no such file":    {"inspect", in, "--debug-file", in + ".none"},
		in + ": has no symbol table":  {"instrument", in, "-o", in + ".out", "--debug-file", in},
		"-o " + debug + " would":      {"optimize", in, "-o", debug, "--shuffle", "1", "--debug-file", debug},
		"--stats " + debug + " would": {"instrument", in, "-o", in + ".out", "--stats", debug, "--debug-file", debug},
		debug + " is the debug file":  {"instrument", in, "-o", in + ".out", "--instrumentation-file", debug, "--debug-file", debug},
	} {
		if got := gobolt.Try(t, args...); got.Exit == 0 || !strings.Contains(got.Stderr, want) {
			t.Errorf("want an error with %q, got %v", want, got)
		}
	}
	if !bytes.Equal(before, harness.ReadFile(t, debug)) {
		t.Error("the debug file changed")
	}
}
