package exporting

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// costsByAddress reads the costs of one object's instructions from a callgrind file with absolute positions.
func costsByAddress(t *testing.T, path, object string) map[uint64]uint64 {
	t.Helper()
	costs := map[uint64]uint64{}
	var inObject, ofCall bool
	for line := range strings.Lines(string(harness.ReadFile(t, path))) {
		var address, number, cost uint64
		switch {
		case strings.HasPrefix(line, "ob="):
			inObject = strings.HasSuffix(line, object+"\n")
		case strings.HasPrefix(line, "calls="):
			ofCall = true
		case strings.HasPrefix(line, "0"):
			if n, _ := fmt.Sscan(line, &address, &number, &cost); n == 3 && inObject && !ofCall {
				costs[address] += cost
			}
			ofCall = false
		}
	}
	return costs
}

// repeated returns the addresses of the string instructions with a prefix, which valgrind counts once for each round.
func repeated(t *testing.T, path string) map[uint64]bool {
	addresses := map[uint64]bool{}
	for line := range strings.Lines(harness.Must(t, "objdump", "-d", "--no-show-raw-insn", path).Stdout) {
		if place, _, isRepeated := strings.Cut(line, ":\trep"); isRepeated {
			address, _ := strconv.ParseUint(strings.TrimSpace(place), 16, 64)
			addresses[address] = true
		}
	}
	return addresses
}

// listedFunction is a function, or a split-off part, as "inspect --functions" gives it.
type listedFunction struct {
	Name, Address, Treatment string
	Size                     uint64
	Parts                    []listedFunction
}

// sum adds up the costs of a function and its parts.
func (f listedFunction) sum(costs map[uint64]uint64, without map[uint64]bool) (total uint64) {
	start, _ := strconv.ParseUint(f.Address, 0, 64)
	for at := start; at < start+f.Size; at++ {
		if !without[at] {
			total += costs[at]
		}
	}
	for _, part := range f.Parts {
		total += part.sum(costs, without)
	}
	return total
}

func agreeWithin1Percent(a, b uint64) bool { return 100*(max(a, b)-min(a, b)) <= b }

// compareWithValgrind checks each function of one of a program's files, of which at least so many must run.
// It returns gobolt's callgrind file.
func compareWithValgrind(t *testing.T, program, file, profile string, least int) string {
	ours, theirs := export(t, file, profile, "ours.callgrind"), filepath.Join(t.TempDir(), "theirs")
	// By default, valgrind adds the jump in a PLT entry to its caller.
	harness.Must(t, "valgrind", "--tool=callgrind", "--skip-plt=no", "--dump-instr=yes", "--compress-pos=no", "--compress-strings=no",
		"--callgrind-out-file="+theirs, program)

	got, want, reps := costsByAddress(t, ours, file), costsByAddress(t, theirs, file), repeated(t, file)
	var ran, equal, withReps int
	var gotTotal, wantTotal uint64
	for _, f := range decode[struct{ Functions []listedFunction }](t, "inspect", file, "--functions").Functions {
		gotSum, wantSum := f.sum(got, reps), f.sum(want, reps)
		if f.Treatment != "free" || gotSum+wantSum == 0 {
			continue
		}
		ran++
		if gotSum == wantSum {
			equal++
		} else {
			t.Logf("%s: %d against %d", f.Name, gotSum, wantSum)
		}
		if agreeWithin1Percent(f.sum(got, nil), f.sum(want, nil)) {
			withReps++
		}
		if !agreeWithin1Percent(gotSum, wantSum) {
			t.Errorf("%s ran %d instructions, and under valgrind %d", f.Name, gotSum, wantSum)
		}
		gotTotal += gotSum
		wantTotal += wantSum
	}
	t.Logf("%d of %d functions are equal, and %d within 1%% even with each round of rep; %d instructions against %d", equal, ran, withReps, gotTotal, wantTotal)
	if ran < least {
		t.Errorf("only %d functions ran", ran)
	}

	return ours
}

func TestThrowsAgreeWithValgrind(t *testing.T) {
	t.Parallel()
	program := compile(t, "g++", "testdata/throws.cc")
	profile := count(t, program)
	expectMatch(t, gobolt.Must(t, "profile", "show", profile).Stdout, `parse.*\.cold`)
	compareWithValgrind(t, program, program, profile, 8)
}

// TestLibraryAgreesWithValgrind runs Debian's SQLite library, which is stripped and calls itself through the PLT.
func TestLibraryAgreesWithValgrind(t *testing.T) {
	t.Parallel()
	const name = "libsqlite3.so.0"
	program := compile(t, "gcc", "testdata/sqlite.c", "-lsqlite3")
	library, err := filepath.EvalSymlinks(strings.TrimSpace(harness.Must(t, "gcc", "-print-file-name="+name).Stdout))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	counting := filepath.Join(dir, name)
	gobolt.Must(t, "instrument", library, "-o", counting)
	harness.Must(t, "env", "LD_LIBRARY_PATH="+dir, program)
	ours := compareWithValgrind(t, program, library, harness.ProfileOf(counting), 300)

	tree := annotate(t, ours, "--inclusive=yes", "--tree=caller", "--threshold=100")
	expectMatch(t, tree, `< .*sqlite3_exec \(\d+x\).*\n(.*<.*\n)*.*\*  \S*sqlite3_step `)
	if over := regexp.MustCompile(`.*\((10[1-9]|1[1-9]\d|[2-9]\d\d)\.\d%\).*`).FindString(tree); over != "" {
		t.Errorf("a call costs more than the whole run: %s", over)
	}
}
