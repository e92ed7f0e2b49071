package kernel

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

const smallSeeds = 12

// shuffle returns a new file, and what gobolt printed.
func shuffle(t *testing.T, in string, seed int) (out, printed string) {
	t.Helper()
	out = filepath.Join(t.TempDir(), "shuffled")
	outcome := gobolt.Must(t, "optimize", in, "-o", out, "--shuffle", fmt.Sprint(seed))
	return out, outcome.Stdout + outcome.Stderr
}

func TestSmallKernelIsShuffled(t *testing.T) {
	withAndWithout(t, func(t *testing.T, relocated bool) {
		for _, defines := range [][]string{nil, {"OLD_ALTERNATIVES"}} {
			in := small{relocated, ampleRoom, defines}.link(t)
			changed := map[string]int{}
			var moved float64 // the init text, which stays, is a large part of this file
			for seed := 1; seed <= smallSeeds && !t.Failed(); seed++ {
				out, _ := shuffle(t, in, seed)
				r := mustMatch(t, in, out)
				if r.unreached > 0 {
					t.Errorf("the checker did not reach the code of %d entries", r.unreached)
				}
				maps.Copy(changed, r.changedWith)
				moved = max(moved, r.movedShare())
				if !relocated {
					entriesStay(t, in, out)
				}
			}
			if len(changed) < len(edgeTables()) || relocated && moved < 0.5 {
				t.Errorf("at most %.2f of the code moved, and functions changed only with entries in %v", moved, changed)
			}
		}
	})
}

func entriesStay(t *testing.T, in, out string) {
	before, after := harness.ReadELF(t, in), harness.ReadELF(t, out)
	for _, s := range before.Symtab {
		if isFunction(s) && !isPrefix(s.Name) && after.Symbol(t, s.Name).Value != s.Value {
			t.Errorf("%s moved, although not all that names it is known", s.Name)
		}
	}
}

func TestSmallKernelIsShuffledTwice(t *testing.T) {
	withAndWithout(t, func(t *testing.T, relocated bool) {
		in := small{relocated: relocated, room: ampleRoom}.link(t)
		once, _ := shuffle(t, in, 1)
		twice, _ := shuffle(t, once, 2)
		mustMatch(t, in, twice)
		if r := mustMatch(t, once, twice); r.movedBytes == 0 {
			t.Error("the second shuffle moved nothing")
		}
	})
}

func TestTooLittleRoom(t *testing.T) {
	warning := regexp.MustCompile(`warning: .*\d+ .*function.*(room|space|fit)|warning: .*(room|space|fit).*\d+ .*function`)
	withAndWithout(t, func(t *testing.T, relocated bool) {
		in := small{relocated: relocated, defines: []string{"FIXED_TEXT"}}.link(t)
		for seed := 1; seed <= 3; seed++ {
			out, printed := shuffle(t, in, seed)
			mustMatch(t, in, out)
			if !warning.MatchString(printed) {
				t.Errorf("no warning says how many functions did not fit:\n%s", printed)
			}
		}
	})
}

func TestCheckerFindsPlantedFaults(t *testing.T) {
	in := small{relocated: true, room: ampleRoom}.link(t)
	out, _ := shuffle(t, in, 1)
	mustMatch(t, in, out)
	before, raw := parseImage(t, harness.ReadFile(t, in)), harness.ReadFile(t, out)
	after := parseImage(t, raw)
	plant := func(at uint64, tables ...string) {
		t.Helper()
		faulty := parseImage(t, slices.Clone(raw))
		faulty.from(at)[0]++
		r := check(before, faulty)
		if !slices.ContainsFunc(tables, func(table string) bool { return r.faultCounts[table] > 0 }) {
			t.Errorf("a fault at %s is not found in %s: %q", after.name(at), tables, r.faults)
		}
	}
	for _, f := range formats(after) {
		entries, err := f.entries(after)
		if absent := f.name == ".parainstructions" || f.name == ".cfi_sites"; err != nil || len(entries) == 0 && !absent {
			t.Errorf("%s has no entries: %v", f.name, err)
		}
		for _, e := range entries[:min(len(entries), 4)] {
			if f.name == alternatives && e.replacementLength() == 0 {
				continue // where an empty replacement lies does not matter
			}
			// A site's fault is its table's. A wrong target may show only in the code to which it leads.
			plant(e.at, f.name)
			for offset := uint64(4); offset < f.sizes[0]; offset += 4 {
				plant(e.at+offset, f.name, "code")
			}
		}
	}
	ips, rows := after.between("__start_orc_unwind_ip", "__stop_orc_unwind_ip"), after.symbol("__start_orc_unwind")
	planted := 0
	for i := uint64(1); ips.has(ips.start+4*i) && planted < 8; i++ {
		if after.from(rows + 6*i)[0] == 16 && after.from(rows + 6*(i-1))[0] == 8 {
			plant(ips.start+4*i, "ORC")
			plant(rows+6*i, "ORC")
			planted++
		}
	}
	if planted == 0 {
		t.Error("no ORC row follows a push")
	}
	for array, offset := range map[string]uint64{"offsets": 40, "names": 3, "markers": 0, "seqs_of_names": 2, "relative_base": 0} {
		plant(after.symbol("kallsyms_"+array)+offset, "kallsyms")
	}
	plant(after.symbol("operations"), "data")
	plant(after.symbol("__SCT__hook")+1, "code")
}
