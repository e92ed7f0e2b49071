package corpus

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestCountsAgreeWithLLVMBolt(t *testing.T) {
	scripts, err := os.Getwd()
	check(t, err)
	c := Corpus{Scripts: scripts, Dir: t.TempDir()}
	gobolt, err := harness.BuildGobolt(c.Dir)
	check(t, err)

	for _, name := range []string{"lua", "sqlite"} {
		t.Run(name, func(t *testing.T) {
			train := Workload{Input: "train", Scale: 0.02}
			if name == "lua" {
				t.Setenv("LDEXTRA", filepath.Join(scripts, "testdata/fixed_lua_seed.c")+" -Wl,--wrap=luaS_hash")
			}
			check(t, c.Link(name))
			theirs, ours := c.Path(name)+".theirs", c.Path(name)+".ours"
			check(t, c.CountProfile(name, train.Scale, theirs))
			counting := filepath.Join(t.TempDir(), name)
			gobolt.Must(t, "instrument", c.Path(name), "-o", counting)
			want, err := c.Run(name, counting, train)
			check(t, err)
			gobolt.Must(t, "profile", "merge", harness.ProfileOf(counting), "-o", ours)
			compareCounts(t, harness.ParseCounts(t, string(harness.ReadFile(t, ours))), harness.ParseCounts(t, string(harness.ReadFile(t, theirs))))

			optimized := c.Path(name) + ".optimized"
			said, err := exec.Command(LLVMBolt, c.Path(name), "-o", optimized, "-data="+ours,
				"-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions", "-report-stale").CombinedOutput()
			if err != nil || complaint.Match(said) || !reordered.Match(said) {
				t.Fatalf("llvm-bolt: %v\n%s", err, said)
			}
			got, err := c.Run(name, optimized, train)
			check(t, err)
			if !bytes.Equal(got, want) {
				t.Errorf("printed\n%s\nwant\n%s", got, want)
			}
		})
	}
}

var (
	complaint = regexp.MustCompile(`(?i)stale|invalid|could not be matched`)
	reordered = regexp.MustCompile(`modified layout of [1-9]\d+ functions`)
)

func compareCounts(t *testing.T, ours, theirs harness.Counts) {
	t.Helper()
	var shared, differing int
	for transfer, want := range theirs {
		got, counted := ours[transfer]
		if !counted || dependsOnAddresses(transfer) {
			continue
		}
		shared++
		if got < want || got > want && !undercounted(transfer) {
			differing++
			t.Errorf("%v: counted %d, llvm-bolt %d", transfer, got, want)
		}
	}
	if shared*10 < len(theirs)*9 {
		t.Error("too few records are in both")
	}
	t.Logf("%d of llvm-bolt's %d records are among our %d, and %d differ", shared, len(theirs), len(ours), differing)
}

// lua's luaS_new keeps a cache by address, so it and what it calls differ between two runs of one file.
func dependsOnAddresses(transfer harness.Transfer) bool {
	name, _, _ := strings.Cut(transfer.From.Function, "/")
	return name == "luaS_new" || name == "luaS_newlstr" || name == "internshrstr"
}

// undercounted picks the functions in which llvm-bolt's edges add up to fewer than
// its own counts of the calls around them: those that lua's coroutines leave by
// longjmp, and sqlite's vdbeMemClear.
func undercounted(transfer harness.Transfer) bool {
	name, _, _ := strings.Cut(transfer.From.Function, "/")
	return slices.Contains([]string{"luaD_rawrunprotected", "luaD_callnoyield", "luaD_precall", "unroll", "vdbeMemClear"}, name)
}
