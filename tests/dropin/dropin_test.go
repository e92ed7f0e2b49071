package dropin

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// llvmTools are the names that gobolt answers to.
var llvmTools = []string{"llvm-bolt", "perf2bolt", "merge-fdata"}

// The flags of real builds, after IN -o OUT. In a script, $P is the profile.
const (
	coreFlags = " -reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions "

	cpythonCommon = " -update-debug-sections -skip-funcs=_PyEval_EvalFrameDefault,sre_ucs1_match/1,sre_ucs2_match/1,sre_ucs4_match/1 "
	cpythonPasses = " -inline-all -split-eh -reorder-functions-use-hot-size -jump-tables=aggressive -inline-ap -indirect-call-promotion=all -dyno-stats -frame-opt=hot "
	cpythonFlags  = "-data=$P" + cpythonCommon + coreFlags + cpythonPasses + "-icf=1 -peepholes=none -use-gnu-stack"
	rustcFlags    = "-data $P" + coreFlags + "-split-strategy=cdsplit -split-all-cold -jump-tables=move -icf=all -update-debug-sections -dyno-stats"
	clangFlags    = "-data $P" + coreFlags + "-split-all-cold -split-eh -dyno-stats -use-gnu-stack -update-debug-sections"
	juliaFlags    = "-data $P" + coreFlags + "-split-all-cold -jump-tables=move -no-huge-pages -icf=1 -split-strategy=cdsplit -update-debug-sections -dyno-stats -skip-funcs=.*apply_cl.*"
)

var buildFlags = map[string]string{
	"CPython": cpythonFlags,
	"python-build-standalone": "-data=$P -update-debug-sections -skip-funcs=RC4_options/1,sha256_update/.*,update_block.*" +
		coreFlags + cpythonPasses + "-icf=safe -peepholes=none -split-strategy=cdsplit",
	"Pyston": "-data=$P" + cpythonCommon + "-reorder-blocks=cache+ -reorder-functions=hfsort+ -split-functions=3" +
		cpythonPasses + "-icf=1 -peepholes=all -use-gnu-stack",
	"rustc":            rustcFlags,
	"rustc on AArch64": strings.Replace(rustcFlags, "cdsplit", "profile2", 1),
	"clang":            clangFlags + ` ""`,
	"clang tutorial":   "-b $P.yaml -reorder-blocks=ext-tsp -reorder-functions=hfsort+ -split-functions -split-all-cold -dyno-stats -icf=1 -use-gnu-stack",
	"Linux tutorial": "--data $P --dyno-stats --eliminate-unreachable=0 --reorder-blocks=ext-tsp --simplify-conditional-tail-calls=0 " +
		"--skip-funcs=__entry_text_start,irq_entries_start --split-functions",
	"Julia":          juliaFlags + " --use-old-text",
	"Julia internal": juliaFlags,
	"cargo-pgo": "-data $P -reorder-blocks=ext-tsp -reorder-functions=hfsort -split-functions=2 -split-all-cold -jump-tables=move " +
		"-use-gnu-stack -split-eh -lite=1 -icf=1 -relocs -update-debug-sections -dyno-stats -tail-duplication=cache",
	"Hyrise": "--data $P --reorder-blocks=ext-tsp --reorder-functions=cdsort --split-functions --split-all-cold --split-eh --dyno-stats",
	// Less what llvm-bolt 22 rejects: cds for cdsort, and -align-macro-fusion.
	"Arch": "--data $P" + coreFlags + "-split-all-cold -split-eh -dyno-stats -icf=1 -use-gnu-stack -peepholes=all -elim-link-veneers " +
		"-group-stubs -align-blocks -sctc-mode=heuristic -jump-tables=aggressive -simplify-conditional-tail-calls -simplify-rodata-loads " +
		"-eliminate-unreachable -tail-duplication=cache -indirect-call-promotion=all -icp-eliminate-loads -hot-data " +
		"-x86-strip-redundant-address-size -lite=false -reorder-data-algo=funcs -inline-memcpy -cg-from-perf-data -plt=hot",
}

// dropIn is a folder to work in, with a copy of a program, and links to gobolt first in PATH.
type dropIn struct {
	harness.Program
	original harness.Program
	links    string
}

func newDropIn(t *testing.T, program harness.Program) dropIn {
	t.Helper()
	d := dropIn{original: program, links: t.TempDir()}
	d.Program = program.Derive(t, func(in, out string) { harness.WriteFile(t, out, harness.ReadFile(t, in)) })
	for _, tool := range llvmTools {
		for _, name := range []string{tool, tool + "-22"} {
			if err := os.Symlink(string(gobolt), filepath.Join(d.links, name)); err != nil {
				t.Fatal(err)
			}
		}
	}
	return d
}

// run runs a script in which $FILES are the program's files, $MAIN has main, and $P names a profile.
func (d dropIn) run(t *testing.T, script string) harness.Outcome {
	t.Helper()
	const setUp = "PATH=$1:$PATH FILES=$2 MAIN=$3 P=$PWD/prof.fdata; export LD_LIBRARY_PATH=$PWD\n"
	return runScript(t, d.Dir, setUp+script, d.links, strings.Join(d.Files, " "), filepath.Base(d.Main()))
}

// expectOptimized checks that the files in the folder behave as the original's, and that the functions moved.
func (d dropIn) expectOptimized(t *testing.T, functions ...string) {
	t.Helper()
	d.Expect(t, d.original.Output(t), "optimized")
	for _, name := range functions {
		if !harness.Moved(t, d.original, d.Program, name) {
			t.Errorf("%s did not move", name)
		}
	}
}

// dynoRow returns the two counts in a row of the table that -dyno-stats prints.
func dynoRow(t *testing.T, table, name string) (before, after int) {
	t.Helper()
	row := regexp.MustCompile(`(?m)^` + name + ` +(\d+) +(\d+) `).FindStringSubmatch(strings.ReplaceAll(table, ",", ""))
	if row == nil {
		t.Fatalf("no row %q in:\n%s", name, table)
	}
	before, _ = strconv.Atoi(row[1])
	after, _ = strconv.Atoi(row[2])
	return before, after
}

func TestDropInFlagsOfRealBuilds(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, program harness.Program) {
		trained := newDropIn(t, program)
		trained.run(t, `
			llvm-bolt $MAIN -o inst -instrument -instrumentation-file=$P
			cp $MAIN original; mv inst $MAIN; ./program
			perf2bolt original -p $P -o /dev/null -w $P.yaml`)
		for name, flags := range buildFlags {
			t.Run(name, func(t *testing.T) {
				d := newDropIn(t, program)
				got := d.run(t, "P="+trained.Path("prof.fdata")+"; llvm-bolt $MAIN -o out "+flags+"; mv out $MAIN")
				d.expectOptimized(t, "main")
				if before, after := dynoRow(t, got.Stdout, "taken branches"); after >= before {
					t.Errorf("taken branches went from %d to %d", before, after)
				}
				// The samples lack the functions that these builds skip.
				expected := min(1, strings.Count(got.Stderr, "tuning hints")) + strings.Count(got.Stderr, "of the functions to skip")
				if strings.Count(got.Stderr, "warning") != expected {
					t.Errorf("want no warning but one of the hints, and one of the skipped functions:\n%s", got.Stderr)
				}
			})
		}
	}
	harness.ForVariants(t, "hot_and_cold.c", "gcc -O1 bfd nopie -g", check)
	harness.ForVariants(t, "exceptions.cc", "gcc -O2 lld shared -g", check)
}

// The library is as with --enable-shared.
func TestDropInCPythonSequence(t *testing.T) {
	t.Parallel()
	d := newDropIn(t, harness.BuildSample(t, "exceptions_library.cc", "gcc -O2 bfd nopie -g -fno-reorder-blocks-and-partition"))
	d.run(t, `
		for bin in $FILES; do
			cp $bin $bin.prebolt
			llvm-bolt $bin -instrument -instrumentation-file-append-pid -instrumentation-file=$PWD/$bin.bolt -o $bin.bolt_inst`+cpythonCommon+`
			mv $bin.bolt_inst $bin
		done
		./program; (cd /; "$OLDPWD/program")
		for bin in $FILES; do
			merge-fdata $bin.*.fdata > $bin.fdata
			rm $bin.*.fdata
			P=$bin.fdata
			llvm-bolt $bin.prebolt -o $bin.bolt `+cpythonFlags+`
			mv $bin.bolt $bin
		done`)
	d.expectOptimized(t, "main", "library_catches")
	if runs := gobolt.Counts(t, d.Path("program.fdata")).Entries("main"); runs != 2 {
		t.Errorf("the merged profile has %d runs, want 2", runs)
	}
}

func TestDropInRustcSequence(t *testing.T) {
	t.Parallel()
	d := newDropIn(t, harness.BuildSample(t, "panics.rs", "rustc -O2 bfd shared"))
	d.run(t, `
		cp $MAIN original
		llvm-bolt -instrument original --instrumentation-file=$P --instrumentation-file-append-pid -o $MAIN
		./program; ./program
		merge-fdata $P* > merged.profdata
		P=merged.profdata
		llvm-bolt original -o $MAIN `+rustcFlags)
	d.expectOptimized(t, "main", "step")
}

// The program and its library count under one name, and the library is preloaded into the shell too.
func TestDropInClangSequence(t *testing.T) {
	t.Parallel()
	d := newDropIn(t, harness.BuildSample(t, "exceptions_library.cc", "clang -O2 lld pie -Wl,-znow"))
	got := d.run(t, `
		for input in $FILES; do
			llvm-bolt $input -o $input-bolt.inst -instrument --instrumentation-file-append-pid --instrumentation-file=$P
		done
		LD_PRELOAD=$PWD/libpart.so-bolt.inst sh -c './program-bolt.inst; ./program-bolt.inst'
		merge-fdata -o $P $(find . -name '*.fdata')
		for input in $FILES; do
			cp $input $input-prebolt
			llvm-bolt $input-prebolt -o $input `+clangFlags+` ""
		done`)
	d.expectOptimized(t, "main", "library_catches")
	counts := gobolt.Counts(t, d.Path("prof.fdata"))
	if counts.Entries("main") != 2 || counts.Entries("library_catches") != 2 {
		t.Errorf("want both files counted in both runs:\n%s", got.Stderr)
	}
}

func TestDropInSampling(t *testing.T) {
	t.Parallel()
	program := harness.BuildSample(t, "hot_and_cold.c", "gcc -O1 bfd nopie")
	const optimize = "; cp program in; llvm-bolt in -o program "
	for name, c := range map[string]struct {
		branchStacks  bool
		script, holds string
	}{
		"fdata":      {true, "perf2bolt program -p perf.data -o $P -w $P.yaml" + optimize + clangFlags, " 1 hot_0 0 0 100\n"},
		"YAML copy":  {true, "perf2bolt program -p perf.data -o $P -w $P.yaml" + optimize + buildFlags["clang tutorial"], " 1 hot_0 0 0 100\n"},
		"input last": {true, "perf2bolt-22 -p perf.data -o $P program" + optimize + clangFlags, " 1 hot_0 0 0 100\n"},
		"-ba":        {true, "perf2bolt program -ba -p perf.data -o $P" + optimize + clangFlags, "no_lbr"},
		"one step":   {true, "llvm-bolt program -o program -p perf.data -w $P" + coreFlags, "---"},
		"clang with branch stacks": {true, "llvm-bolt program --aggregate-only --profile-format=yaml -p perf.data -o perf.data.fdata; " +
			"merge-fdata-22 -o $P perf.data.fdata perf.data.fdata" + optimize + clangFlags + ` ""`, "---"},
		"clang with plain samples": {false, "llvm-bolt-22 program --aggregate-only --profile-format=yaml -nl -p perf.data -o perf.data.fdata; " +
			"merge-fdata -o $P perf.data.fdata" + optimize + clangFlags + " -ba", "---"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDropIn(t, program)
			harness.WriteFile(t, d.Path("perf.data"), madeUpRecording(t, program, c.branchStacks))
			d.run(t, c.script)
			d.expectOptimized(t, "main", "hot_0", "hot_3")
			if profile := harness.ReadFile(t, d.Path("prof.fdata")); !bytes.Contains(profile, []byte(c.holds)) {
				t.Errorf("want %q in the profile, which starts with %.200q", c.holds, profile)
			}
		})
	}
}

func TestDropInRebuildReplacesTheProfile(t *testing.T) {
	t.Parallel()
	profile := filepath.Join(t.TempDir(), "prof.fdata")
	for _, variant := range []string{"gcc -O1 bfd pie", "gcc -O2 bfd pie"} {
		d := newDropIn(t, harness.BuildSample(t, "hot_and_cold.c", variant))
		d.run(t, "llvm-bolt program -o inst -instrument -instrumentation-file="+profile)
		got := d.run(t, "./inst; ./inst")
		if runs := gobolt.Counts(t, profile).Entries("main"); runs != 2 || got.Stderr != "" {
			t.Errorf("%s: %d runs were counted, want 2; %s", variant, runs, got.Stderr)
		}
	}
}

func TestDropInDefaultProfile(t *testing.T) {
	t.Parallel()
	d := newDropIn(t, harness.BuildSample(t, "hot_and_cold.c", "gcc -O1 bfd pie"))
	got := d.run(t, `llvm-bolt "" -instrument program --instrumentation-file-append-pid -o /dev/null`)
	if !strings.Contains(got.Stderr, " /tmp/prof.fdata.PID.fdata\n") {
		t.Errorf("want the counts to go where llvm-bolt's do:\n%s", got.Stderr)
	}
}

// llvm-bolt, given the same profile, is the judge of the column for the input.
func TestDropInDynoStats(t *testing.T) {
	t.Parallel()
	program := harness.BuildSample(t, "hot_and_cold.c", "gcc -O1 bfd pie")
	flags := " program -o /dev/null -dyno-stats -plt=hot -data " + harness.BoltProfile(t, program) + coreFlags
	d := newDropIn(t, program)
	ours, theirs := d.run(t, "llvm-bolt"+flags).Stdout, d.run(t, "/usr/lib/llvm-22/bin/llvm-bolt"+flags).Stdout
	for _, name := range []string{
		"executed forward branches", "taken forward branches", "executed backward branches", "taken backward branches",
		"all function calls", "executed instructions", "total branches", "taken branches", "non-taken conditional branches",
	} {
		row := regexp.MustCompile(`(\d+) : ` + name + "\n").FindStringSubmatch(theirs)
		if row == nil {
			t.Fatalf("llvm-bolt printed no %q:\n%s", name, theirs)
		}
		// The two differ in which start-up code has blocks.
		const slack = 50
		want, _ := strconv.Atoi(row[1])
		if got, _ := dynoRow(t, ours, name); got < want-slack || got > want+slack {
			t.Errorf("%s: got %d, and llvm-bolt %d", name, got, want)
		}
	}
	// Only the back edge of the loop is still taken.
	if _, after := dynoRow(t, ours, "taken backward branches"); after != 9999 {
		t.Errorf("%d backward branches are taken, want 9999", after)
	}
	if before, after := dynoRow(t, ours, "PLT calls"); after >= before {
		t.Errorf("-plt=hot took the PLT calls from %d to %d", before, after)
	}
}

func TestInspectTakesEveryProfileFormat(t *testing.T) {
	t.Parallel()
	program := harness.BuildSample(t, "hot_and_cold.c", "gcc -O1 bfd nopie")
	d := newDropIn(t, program)
	harness.WriteFile(t, d.Path("perf.data"), madeUpRecording(t, program, true))
	entry := harness.Addresses(t, program, []string{"hot_0"})["hot_0"]
	harness.WriteFile(t, d.Path("text"), []byte("S "+strconv.FormatUint(entry, 16)+" 100\n"))
	d.run(t, "perf2bolt program -p perf.data -o fdata -w yaml")
	for _, name := range []string{"perf.data", "text", "fdata", "yaml"} {
		shown := gobolt.Must(t, "inspect", program.Main(), "--disassemble", "hot_0", "--data", d.Path(name), "--json").Stdout
		var view struct{ Blocks []struct{ Count uint64 } }
		if err := json.Unmarshal([]byte(shown), &view); err != nil {
			t.Fatal(err)
		}
		if view.Blocks[0].Count == 0 {
			t.Errorf("%s gives the entry no count", name)
		}
	}
	if got := gobolt.Try(t, "inspect", program.Main(), "--disassemble", "hot_0", "--data", d.Path("missing")); got.Exit != 1 ||
		slices.Contains(strings.Split(got.Stderr, ": "), program.Main()) {
		t.Errorf("want an error about the profile alone: %v", got)
	}
}
