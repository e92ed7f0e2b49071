package counting

import (
	"bufio"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// forCounting builds a file of testdata in each variant that the line describes,
// and runs check on the original and its instrumented copy.
func forCounting(t *testing.T, source, library, line string, check func(t *testing.T, original, counting harness.Program)) {
	t.Parallel()
	sample := harness.Sample{Path: filepath.Join("testdata", source), Library: library}
	for _, variant := range harness.Variants(t, line) {
		t.Run(variant.String(), func(t *testing.T) {
			t.Parallel()
			original := harness.Native().Build(t, sample, variant, harness.KeepRelocations)
			check(t, original, gobolt.Instrumented(t, original))
		})
	}
}

// runQuietly runs a program that has to succeed with nothing on standard error.
func runQuietly(t *testing.T, program harness.Program, args ...string) string {
	t.Helper()
	outcome := program.Command(args...).Run(t)
	if outcome.Exit != 0 || outcome.Stderr != "" {
		t.Errorf("%q: %v", args, outcome)
	}
	return outcome.Stdout
}

// expectCounts checks the entries of each "callee", and the calls of each "caller callee".
func expectCounts(t *testing.T, counts harness.Counts, slack int64, wanted map[string]int64) {
	t.Helper()
	for what, want := range wanted {
		got := counts.Entries(what)
		if caller, callee, isCall := strings.Cut(what, " "); isCall {
			got = counts.Calls(caller, callee)
		}
		if got < want-slack || got > want+slack {
			t.Errorf("%s: counted %d, want %d±%d", what, got, want, slack)
		}
	}
}

// expectWork checks the exact counts of that many pieces of testdata/work.h's work.
func expectWork(t *testing.T, counts harness.Counts, pieces int64) {
	t.Helper()
	expectCounts(t, counts, 0, map[string]int64{"work": pieces, "quarter": pieces / 4, "rest": pieces - pieces/4})
}

func TestCountsOfEachKindOfFlow(t *testing.T) {
	forCounting(t, "flow.c", "", "gcc|clang -O0|-O2 bfd pie|nopie", func(t *testing.T, original, counting harness.Program) {
		counting.Expect(t, original.Output(t), "instrumented")
		counts := gobolt.MainCounts(t, counting)
		expectWork(t, counts, 1000)
		expectCounts(t, counts, 0, map[string]int64{
			"main": 1, "main repeat": 1, "repeat work": 1000, "work quarter": 250, "work rest": 750,
			"loops outer": 20, "loops inner": 190,
			"choose": 28, "choose case0": 1, "choose case1": 2, "choose case2": 5, "choose case3": 4,
			"choose case4": 5, "choose case5": 6, "choose other": 7,
			"interpret": 10, "interpret op_a": 20, "interpret op_b": 50,
			"call_indirectly first": 10, "call_indirectly second": 20, "call_indirectly third": 30,
			"tail_indirectly first": 20, "tail_indirectly second": 40, "tail_indirectly third": 0,
			"first": 30, "second": 60, "third": 30,
			"tail_directly conditional_target": 20, "tail_directly tail_target": 40,
			"recurse": 51, "recurse recurse": 50, "rigid": 9,
		})
		want := map[[2]uint64]int64{{0, 2}: 1, {4, 6}: 75, {4, 8}: 25, {6, 8}: 75, {12, 2}: 99, {12, 14}: 1}
		if got := counts.Within("known_edges"); !maps.Equal(got, want) {
			t.Errorf("counted %v, want %v", got, want)
		}
	})
}

func TestCountsAreExactUnderThreads(t *testing.T) {
	forCounting(t, "lifetime.c", "", "gcc -O2 bfd pie|static", func(t *testing.T, _, counting harness.Program) {
		runQuietly(t, counting, "threads")
		counts := gobolt.MainCounts(t, counting)
		expectWork(t, counts, 1000+4*400000)
		expectCounts(t, counts, 0, map[string]int64{"thread": 4, "thread repeat": 4, "thread work": 4 * 200000})
	})
}

func TestCountsOutliveEachEnding(t *testing.T) {
	forCounting(t, "lifetime.c", "", "gcc -O1 bfd pie|static|shared", func(t *testing.T, original, counting harness.Program) {
		for ending, unwound := range map[string]int64{"return": 501, "exit": 0, "_exit": 0, "abort": 0, "kill": 0, "exec": 0} {
			t.Run(ending, func(t *testing.T) {
				if got, want := counting.Command(ending).Run(t), original.Command(ending).Run(t); got != want {
					t.Errorf("%v, want %v", got, want)
				}
				counts := gobolt.MainCounts(t, counting)
				expectWork(t, counts, 1000)
				expectCounts(t, counts, 1, map[string]int64{"descend": 501, "finish": 1, "unwound": unwound})
				gobolt.Must(t, "profile", "reset", harness.ProfileOf(counting.Main()))
			})
		}
	})
}

func TestForkCountsNothingTwice(t *testing.T) {
	forCounting(t, "lifetime.c", "", "gcc -O2 bfd pie|static", func(t *testing.T, _, counting harness.Program) {
		runQuietly(t, counting, "fork")
		expectWork(t, gobolt.MainCounts(t, counting), 1000+3*(100+20))
	})
}

// expectJumps checks the counts of 4000 tries, of which 3000 never return.
func expectJumps(t *testing.T, counts harness.Counts) {
	t.Helper()
	expectCounts(t, counts, 1, map[string]int64{
		"jump_often": 1, "between": 4000, "between tried": 4000, "between maybe_jump": 4000, "maybe_jump": 4000,
		"maybe_jump stayed": 1000, "between returned": 1000, "jump_often landed": 3000,
	})
}

func TestCountsUnderLongjmp(t *testing.T) {
	forCounting(t, "lifetime.c", "", "gcc|clang -O0|-O2 bfd pie|static", func(t *testing.T, _, counting harness.Program) {
		runQuietly(t, counting, "longjmp")
		expectJumps(t, gobolt.MainCounts(t, counting))
	})
}

func TestCountsUnderExceptions(t *testing.T) {
	forCounting(t, "throws.cc", "", "gcc|clang -O0|-O2 lld pie", func(t *testing.T, _, counting harness.Program) {
		runQuietly(t, counting)
		counts := gobolt.MainCounts(t, counting)
		expectJumps(t, counts)
		expectCounts(t, counts, 1, map[string]int64{"jump_often guarded": 4000, "guarded between": 4000, "guarded cleaned": 4000})
	})
}

func TestWhatRanBeforeTheHookIsCounted(t *testing.T) {
	forCounting(t, "early.c", "linked", "gcc -O2 bfd|lld pie|nopie", func(t *testing.T, _, counting harness.Program) {
		for runs := int64(1); runs <= 2; runs++ {
			runQuietly(t, counting)
			counts := gobolt.MainCounts(t, counting)
			expectWork(t, counts, runs*(20+100+1000))
			expectCounts(t, counts, 0, map[string]int64{"resolver": runs, "from_constructor": runs})
		}
	})
}

func TestRunsAddUpAlsoAtOnce(t *testing.T) {
	forCounting(t, "lifetime.c", "", "gcc -O2 bfd pie", func(t *testing.T, original, _ harness.Program) {
		const rounds, runs = 5, 12
		for range rounds { // each time they race to create the file
			counting := gobolt.Instrumented(t, original)
			var group sync.WaitGroup
			for range runs {
				group.Go(func() { runQuietly(t, counting) })
			}
			group.Wait()
			runQuietly(t, counting)
			expectWork(t, gobolt.MainCounts(t, counting), (runs+1)*1000)
		}
	})
}

func TestReadAndResetWhileRunning(t *testing.T) {
	forCounting(t, "lifetime.c", "", "gcc -O2 bfd pie", func(t *testing.T, _, counting harness.Program) {
		server := exec.CommandContext(t.Context(), counting.Main(), "serve")
		requests, inErr := server.StdinPipe()
		out, outErr := server.StdoutPipe()
		if err := server.Start(); err != nil || inErr != nil || outErr != nil {
			t.Fatal(err, inErr, outErr)
		}
		replies := bufio.NewScanner(out)
		expectWhenReady := func(pieces int64) {
			t.Helper()
			if !replies.Scan() {
				t.Fatalf("the server ended: %v", server.Wait())
			}
			expectWork(t, gobolt.MainCounts(t, counting), pieces)
		}
		expectWhenReady(1000)
		fmt.Fprintln(requests, 200)
		expectWhenReady(1200)
		gobolt.Must(t, "profile", "reset", harness.ProfileOf(counting.Main()))
		fmt.Fprintln(requests, 40)
		expectWhenReady(40)
		requests.Close()
		if err := server.Wait(); err != nil {
			t.Fatal(err)
		}
		expectWork(t, gobolt.MainCounts(t, counting), 40)
	})
}

func TestAppendPIDGivesEachRunAFile(t *testing.T) {
	forCounting(t, "lifetime.c", "", "gcc -O2 bfd pie|shared", func(t *testing.T, original, _ harness.Program) {
		prefix := filepath.Join(t.TempDir(), "counts")
		counting := gobolt.Instrumented(t, original, "--instrumentation-file", prefix, "--instrumentation-file-append-pid")
		var files []string
		for range 3 {
			file := fmt.Sprintf("%s.%s.fdata", prefix, runQuietly(t, counting, "pid"))
			expectWork(t, gobolt.Counts(t, file), 1000)
			files = append(files, file)
		}
		expectWork(t, gobolt.Counts(t, files...), 3000)
		if found, _ := filepath.Glob(prefix + "*"); !slices.Equal(found, slices.Sorted(slices.Values(files))) {
			t.Errorf("found %q, want %q", found, files)
		}
	})
}

func TestCountsOutliveDlclose(t *testing.T) {
	forCounting(t, "loader.c", "loaded", "gcc -O2 bfd|lld|mold pie", func(t *testing.T, _, counting harness.Program) {
		library := counting.Path(counting.Files[0])
		runQuietly(t, counting, library, "close", library, "close", library)
		expectWork(t, gobolt.Counts(t, harness.ProfileOf(library)), 100+300+500)
	})
}

func TestSeveralLibrariesCountApart(t *testing.T) {
	forCounting(t, "loader.c", "loaded", "gcc -O2 bfd pie|nopie", func(t *testing.T, original, counting harness.Program) {
		var libraries []string
		for _, name := range []string{"liba.so", "libb.so", "libc1.so"} {
			libraries = append(libraries, counting.Path(name))
			gobolt.Must(t, "instrument", original.Path(original.Files[0]), "-o", counting.Path(name))
		}
		runQuietly(t, counting, libraries...)
		expectWork(t, gobolt.MainCounts(t, counting), 1000)
		for i, library := range libraries {
			expectWork(t, gobolt.Counts(t, harness.ProfileOf(library)), int64(100*(i+1)))
		}
	})
}

// The library's hook, its probes and the routine that counts targets all run under the trap flag.
func TestUnwindingAtEveryInjectedInstruction(t *testing.T) {
	t.Parallel()
	sample := harness.Sample{Path: "testdata/stepped_library.c", Library: "loaded"}
	for _, variant := range harness.Variants(t, "gcc|clang -O2 bfd pie -fno-plt") {
		t.Run(variant.String(), func(t *testing.T) {
			t.Parallel()
			original := harness.Native().Build(t, sample, variant, harness.KeepRelocations)
			library := original.Files[0]
			harness.Must(t, slices.Concat(original.Toolchain.Drivers[variant.Compiler+".c"], variant.Flags, []string{
				sample.Path, variant.Level, "-DLIBRARY", "-fPIC", "-shared", "-nostartfiles", harness.KeepRelocations, "-o", original.Path(library),
			})...)
			steps := func(program harness.Program) int {
				count, _ := strconv.Atoi(strings.TrimSpace(runQuietly(t, program)))
				return count
			}
			before, counting := steps(original), gobolt.Instrumented(t, original)
			for _, profile := range []string{"new", "there already"} {
				if after := steps(counting); before == 0 || after <= before {
					t.Errorf("profile %s: %d steps became %d", profile, before, after)
				}
			}
			expectCounts(t, gobolt.Counts(t, harness.ProfileOf(counting.Path(library))), 0, map[string]int64{"run work": 4, "jump repeat": 4})
		})
	}
}

func TestCallbacksAreCounted(t *testing.T) {
	t.Parallel()
	sample := harness.ReadSample(t, harness.SamplePath("method_tables.c"))
	for _, variant := range sample.Variants {
		counting := gobolt.Instrumented(t, harness.Native().Build(t, sample, variant))
		counting.Output(t)
		counts := gobolt.Counts(t, harness.ProfileOf(counting.Main()))
		if get, put := counts.Entries("get"), counts.Entries("put"); get != 1000 || put != 1000 {
			t.Errorf("%v: get was entered %d times and put %d, want 1000 each", variant, get, put)
		}
	}
}
