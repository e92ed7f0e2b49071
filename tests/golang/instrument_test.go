package golang

import (
	"bytes"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// The amounts of work in testdata/counted, over all its goroutines.
const (
	countedWorkers  = 8
	countedRounds   = countedWorkers * 6000
	countedDescents = countedWorkers * 3000
	countedFaults   = countedWorkers * 50
)

func TestCountsAreExact(t *testing.T) {
	variants := []variant{pie, {arm64: true}, {arm64: true, flags: []string{"-tags=large"}}, {cgo: true, flags: []string{"-race"}}}
	for _, root := range roots(t) {
		variants = append(variants, variant{root: root})
	}
	forVariants(t, "counted", variants, func(t *testing.T, original harness.Program) {
		counting := gobolt.Instrumented(t, original)
		counting.Expect(t, original.Output(t), "instrumented")
		counts := gobolt.MainCounts(t, counting)
		for _, c := range []struct {
			caller, callee string
			want           int64
		}{
			{"work", "measure", countedRounds},
			{"measure", "(*square).area", countedRounds / 3 * 2},
			{"measure", "(*circle).area", countedRounds / 3},
			{"apply", "nine", countedRounds},
			{"choose", "rare", countedRounds / 10},
			{"descend", "unchecked", countedDescents},
			{"unchecked", "deepest", countedDescents},
			{"recovering", "faulting", countedFaults},
		} {
			calls, entries := counts.Calls("main."+c.caller, "main."+c.callee), counts.Entries("main."+c.callee)
			if calls != c.want || entries != c.want {
				t.Errorf("%s calls %s %d times, which is entered %d times; want %d", c.caller, c.callee, calls, entries, c.want)
			}
		}
		for function, want := range map[string]int64{"descend": countedDescents, "parked": countedWorkers, "neverCalled": 0} {
			if got := counts.Entries("main." + function); got != want {
				t.Errorf("%s is entered %d times, want %d", function, got, want)
			}
		}
		if got := counts.Within("main.deepest"); !slices.Contains(slices.Collect(maps.Values(got)), 3*countedDescents) {
			t.Errorf("the branches of deepest count %v, and its loop ran %d times", got, 3*countedDescents)
		}
		if before, after := usesOfStack(t, original), usesOfStack(t, counting); after != before || before == 0 {
			t.Errorf("%d instructions use the stack, and %d did", after, before)
		}
		if bytes.Contains(harness.ReadFile(t, counting.Main()), []byte("__gobolt_wrap_")) {
			t.Error("the runtime's calls of signal functions go through wrappers")
		}
	})
}

// usesOfStack counts the instructions of the sample's functions that name the stack pointer or move it.
func usesOfStack(t *testing.T, p harness.Program) int {
	t.Helper()
	listing := harness.Must(t, "go", "tool", "objdump", "-s", `^main\.(measure|apply|choose|order|descend|unchecked|deepest|faulting|spin|work)$`, p.Main()).Stdout
	return len(regexp.MustCompile(`(?m)^.*\b(R?SP|PUSH\w*|POP[QF]\w*|CALL)\b.*$`).FindAllString(listing, -1))
}

func TestProgramOutlivesItsEmptiedProfile(t *testing.T) {
	variants := []variant{pie, {arm64: true}, variant{cgo: true}.with("-tags=c")}
	for _, root := range roots(t) {
		variants = append(variants, variant{root: root, flags: stripped.flags})
	}
	forVariants(t, "emptied", variants, func(t *testing.T, original harness.Program) {
		counting := gobolt.Instrumented(t, original)
		profile, command := harness.ProfileOf(counting.Main()), counting.Command()
		command.Env = append(command.Env, "PROFILE="+profile)
		if got, want := command.Run(t), original.Output(t); got.Exit != 0 || got.Stdout != want {
			t.Errorf("got %v, want %q", got, want)
		}
		if left := harness.ReadFile(t, profile); len(left) > 0 {
			t.Errorf("the profile was not emptied: it has %d bytes", len(left))
		}
	})
}

func TestTraining(t *testing.T) {
	t.Parallel()
	original := stripped.build(t, "counted")
	want := original.Output(t)
	t.Run("one file", func(t *testing.T) {
		trained := original.Derive(t, func(in, out string) { gobolt.Must(t, "optimize", in, "-o", out, "--train", "{}") })
		trained.Expect(t, want, "trained")
		checkAllMoved(t, original, trained)
	})
	t.Run("a folder", func(t *testing.T) {
		folder := filepath.Join(t.TempDir(), "out")
		gobolt.Must(t, "optimize", "--all", "--only", original.Dir, "-o", folder, "--train", original.Main())
		trained := original
		trained.Dir = filepath.Join(folder, original.Dir)
		trained.Expect(t, want, "trained")
		checkAllMoved(t, original, trained)
	})
}
