package harness

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// ProfileOf returns the file that an instrumented file counts into by default.
func ProfileOf(instrumented string) string { return instrumented + ".profile" }

// Instrumented returns the program with all of its files instrumented.
func (g Gobolt) Instrumented(t testing.TB, program Program, flags ...string) Program {
	t.Helper()
	return program.Derive(t, func(in, out string) {
		t.Helper()
		g.Must(t, slices.Concat([]string{"instrument", in, "-o", out, "--verify"}, flags)...)
	})
}

// Counts returns the sum of some profiles, as "gobolt profile merge" prints it.
func (g Gobolt) Counts(t testing.TB, profiles ...string) Counts {
	t.Helper()
	return ParseCounts(t, g.Must(t, slices.Concat([]string{"profile", "merge"}, profiles)...).Stdout)
}

// Place is an offset in a function. What lies outside the file is the zero Place.
type Place struct {
	Function string
	Offset   uint64
}

// Transfer is a branch, a fall-through or a call.
type Transfer struct{ From, To Place }

// Counts says how often each transfer was made.
type Counts map[Transfer]int64

// ParseCounts reads the branch records of fdata.
func ParseCounts(t testing.TB, fdata string) Counts {
	t.Helper()
	counts := Counts{}
	for line := range strings.Lines(fdata) {
		var transfer Transfer
		var fromKind, toKind, mispredicted, count int64
		from, to := &transfer.From, &transfer.To
		line = strings.ReplaceAll(line, `\ `, "_") // the names of Go's generic functions have spaces
		if _, err := fmt.Sscanf(line, "%d %s %x %d %s %x %d %d",
			&fromKind, &from.Function, &from.Offset, &toKind, &to.Function, &to.Offset, &mispredicted, &count); err != nil {
			t.Fatalf("fdata line %q: %v", line, err)
		}
		if fromKind == 0 {
			*from = Place{}
		}
		if toKind == 0 {
			*to = Place{}
		}
		counts[transfer] += count
	}
	return counts
}

// in reports whether the place is in the function of that name in the source,
// which fdata gives a suffix if it is local or a cold part.
func (p Place) in(function string) bool {
	name, _, _ := strings.Cut(p.Function, "/")
	return strings.TrimSuffix(name, ".cold") == function
}

func (p Place) starts(function string) bool {
	return p.in(function) && p.Offset == 0 && !strings.Contains(p.Function, ".cold")
}

// Entries returns how often control came to the start of a function.
func (c Counts) Entries(function string) (total int64) {
	for transfer, count := range c {
		if transfer.To.starts(function) {
			total += count
		}
	}
	return total
}

// Calls returns how often control went from one function to the start of another.
func (c Counts) Calls(caller, callee string) (total int64) {
	for transfer, count := range c {
		if transfer.From.in(caller) && transfer.To.starts(callee) {
			total += count
		}
	}
	return total
}

// Within returns the counts of the transfers that stay in a function, by their two offsets.
func (c Counts) Within(function string) map[[2]uint64]int64 {
	within := map[[2]uint64]int64{}
	for transfer, count := range c {
		if transfer.From.in(function) && transfer.To.in(function) {
			within[[2]uint64{transfer.From.Offset, transfer.To.Offset}] += count
		}
	}
	return within
}

// MainCounts returns what an instrumented program has counted in the file that holds main.
func (g Gobolt) MainCounts(t *testing.T, counting Program) Counts {
	t.Helper()
	return g.Counts(t, ProfileOf(counting.Main()))
}

// SamplesOfEach sums samples by function. It drops the suffix of a local symbol, as mold makes all of a program's local.
func SamplesOfEach(fdata string) map[string]int64 {
	counts := map[string]int64{}
	for line := range strings.Lines(fdata) {
		var function string
		var offset, count int64
		if _, err := fmt.Sscanf(line, "1 %s %x %d", &function, &offset, &count); err == nil {
			counts[strings.TrimSuffix(function, "/1")] += count
		}
	}
	return counts
}

// BoltProfile runs the program under llvm-bolt's instrumentation, and returns
// the path of the profile.
func BoltProfile(t *testing.T, program Program) string {
	t.Helper()
	profile := filepath.Join(t.TempDir(), "profile.fdata")
	program.Derive(t, func(in, out string) {
		Must(t, "/usr/lib/llvm-22/bin/llvm-bolt", in, "-o", out, "-instrument", "-instrumentation-file="+profile)
	}).Output(t)
	return profile
}
