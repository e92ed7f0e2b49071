package profiles

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// textCase is a program whose text profiles are judged by LLVM's own tools.
type textCase struct {
	*testing.T
	program harness.Program
}

// forTextCases runs check on compiled samples and on Lua.
func forTextCases(t *testing.T, check func(textCase)) {
	t.Parallel()
	run := func(t *testing.T, program harness.Program) { check(textCase{t, program}) }
	harness.ForVariants(t, "switches.c", "clang -O2 bfd nopie", run)
	harness.ForVariants(t, "exceptions.cc", "clang -O2 lld pie", run)
	t.Run("lua", func(t *testing.T) {
		t.Parallel()
		sample := harness.ReadSample(t, "testdata/small_lua.c")
		run(t, harness.Native().Build(t, sample, sample.Variants[0], harness.KeepRelocations, "-l:liblua5.4.a", "-lm"))
	})
}

// file returns the path of a new file, whose name says nothing of its format.
func (c textCase) file(text string) string {
	path := filepath.Join(c.TempDir(), "profile")
	harness.WriteFile(c, path, []byte(text))
	return path
}

func (c textCase) read(path string) string { return string(harness.ReadFile(c, path)) }

func (c textCase) llvm(tool string, args ...string) harness.Outcome {
	c.Helper()
	return harness.Must(c, append([]string{"/usr/lib/llvm-22/bin/" + tool}, args...)...)
}

// boltYAML returns the YAML that llvm-bolt makes of a profile, which it must find valid.
func (c textCase) boltYAML(profile string, flags ...string) string {
	c.Helper()
	out := c.file("")
	log := c.llvm("llvm-bolt", append([]string{c.program.Main(), "-o", "/dev/null", "-data", c.file(profile), "-w", out}, flags...)...)
	if strings.Contains(log.Stdout+log.Stderr, "invalid") {
		c.Errorf("llvm-bolt refuses some of the profile:\n%s%s", log.Stdout, log.Stderr)
	}
	return c.read(out)
}

// convert returns a profile in another format. There may be no warning.
func (c textCase) convert(profile, format string) string {
	c.Helper()
	result := gobolt.Must(c, "profile", "convert", c.program.Main(), c.file(profile), "-o", "-", "--format", format)
	if strings.Contains(result.Stderr, "warning") {
		c.Errorf("converting to %s: %s", format, result.Stderr)
	}
	return result.Stdout
}

func (c textCase) counts(profile string) harness.Counts {
	c.Helper()
	return harness.ParseCounts(c, c.convert(profile, "fdata"))
}

// optimize returns the program as it is rewritten with a profile. It must run, with the function hot moved.
func (c textCase) optimize(profile, hot string) []byte {
	c.Helper()
	optimized := c.program.Derive(c, func(in, out string) {
		if got := gobolt.Optimize(c, in, out, "--data", c.file(profile)).Profile; got.Matched < 0.99 {
			c.Errorf("only %.2f of the profile matched", got.Matched)
		}
	})
	optimized.Expect(c, c.program.Output(c), "optimized")
	if !harness.Moved(c.T, c.program, optimized, hot) {
		c.Errorf("%s did not move", hot)
	}
	return harness.ReadFile(c, optimized.Main())
}

// expectUntidyIsSame checks that the way in which a file was saved changes no byte of the rewrite.
// The lines after the first few are shuffled.
func (c textCase) expectUntidyIsSame(profile string, fixedLines int) {
	c.Helper()
	lines := strings.Split(strings.TrimSpace(profile), "\n")
	rest := lines[min(fixedLines, len(lines)):]
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	untidy := "\xef\xbb\xbf" + strings.Repeat(" \r\n", 300) + " " + strings.Join(lines, " \t\r\n\r\n ")
	if !bytes.Equal(c.optimize(profile, "main"), c.optimize(untidy, "main")) {
		c.Error("the untidy profile gives another rewrite")
	}
}

// expectCounts compares our records with those of LLVM's tools. These have none
// for falling from a conditional jump into a jump, as they keep the two in one block.
func (c textCase) expectCounts(what string, got, want harness.Counts) {
	c.Helper()
	leaving := map[harness.Place]int64{}
	for transfer, count := range want {
		leaving[transfer.From] += count
		if got[transfer] != count {
			c.Errorf("%s: %+v has count %d, want %d", what, transfer, got[transfer], count)
		}
	}
	for transfer, count := range got {
		from, to := transfer.From, transfer.To
		intoJump := from.Function == to.Function && (to.Offset == from.Offset+2 || to.Offset == from.Offset+6) && leaving[to] == count
		if want[transfer] == 0 && !intoJump {
			c.Errorf("%s: %+v has count %d, want none", what, transfer, count)
		}
	}
	if len(want) < 20 {
		c.Errorf("%s: only %d records were compared", what, len(want))
	}
}

func withinFunctions(counts harness.Counts) harness.Counts {
	within := maps.Clone(counts)
	maps.DeleteFunc(within, func(t harness.Transfer, _ int64) bool { return t.From.Function != t.To.Function })
	return within
}

// withoutPLTEntries leaves out what happens in the PLT, which is never rewritten.
func withoutPLTEntries(counts harness.Counts) harness.Counts {
	maps.DeleteFunc(counts, func(t harness.Transfer, _ int64) bool {
		return strings.Contains(strings.ToLower(t.From.Function), "plt")
	})
	return counts
}

func TestTextProfilesYAML(t *testing.T) {
	forTextCases(t, func(c textCase) {
		fdata := c.read(harness.BoltProfile(c.T, c.program))
		want, theirs := harness.ParseCounts(c, fdata), c.boltYAML(fdata)
		c.expectCounts("llvm-bolt's", c.counts(theirs), want)
		c.expectCounts("depth first", c.counts(c.boltYAML(fdata, "-profile-use-dfs")), want)
		c.expectCounts("ours, through llvm-bolt", c.counts(c.boltYAML(c.convert(fdata, "yaml"), "-profile-ignore-hash")), want)

		for transfer := range want {
			want[transfer] *= 2
		}
		twice := []string{c.file(theirs), c.file(theirs)}
		// merge-fdata sums only one target of each indirect call.
		c.expectCounts("after merge-fdata", withinFunctions(c.counts(c.llvm("merge-fdata", twice...).Stdout)), withinFunctions(want))
		// The hashes are kept, so llvm-bolt needs no flag.
		merged := gobolt.Must(c, append([]string{"profile", "merge"}, twice...)...).Stdout
		c.expectCounts("after our merge", c.counts(c.boltYAML(merged)), want)

		c.expectUntidyIsSame(theirs, len(theirs))
		c.expectUntidyIsSame(fdata, 0)
	})
}

func (c textCase) perf2bolt(text string, flags ...string) string {
	c.Helper()
	out := c.file("")
	c.llvm("perf2bolt", append([]string{c.program.Main(), "--pa", "-p", c.file(text), "-o", out}, flags...)...)
	return c.read(out)
}

// samplesByFunction sums the records of sampled fdata.
func samplesByFunction(fdata string) map[string]int {
	sums := map[string]int{}
	for line := range strings.Lines(fdata) {
		if fields := strings.Fields(line); len(fields) == 4 {
			count, _ := strconv.Atoi(fields[3])
			sums[fields[1]] += count
		}
	}
	return sums
}

func TestTextProfilesPreaggregated(t *testing.T) {
	forTextCases(t, func(c textCase) {
		traced := c.trace()
		fdata := c.perf2bolt(traced.joined)
		want := withoutPLTEntries(harness.ParseCounts(c, fdata))
		c.expectCounts("T and R", withoutPLTEntries(c.counts(traced.joined)), want)
		c.expectCounts("B, F and f", withoutPLTEntries(c.counts(traced.separate)), want)
		// No edge that llvm-bolt keeps of perf2bolt's records is lost from ours.
		c.expectCounts("through llvm-bolt", c.counts(c.boltYAML(c.convert(traced.joined, "fdata"))), c.counts(c.boltYAML(fdata)))
		c.expectUntidyIsSame(traced.joined, 0)

		sampled := c.perf2bolt(traced.samples, "--ba")
		if c.convert(traced.samples, "fdata") != strings.Replace(c.convert(sampled, "fdata"), "no_lbr", "no_lbr cycles:u:", 1) {
			c.Error("S records give other samples than perf2bolt's")
		}
		theirs := c.boltYAML(sampled)
		if got, want := samplesByFunction(c.convert(theirs, "fdata")), samplesByFunction(sampled); !maps.Equal(got, want) {
			c.Errorf("llvm-bolt's sampled YAML has %v, want %v", got, want)
		}
		c.boltYAML(c.convert(sampled, "yaml"), "-profile-ignore-hash")
		c.optimize(theirs, "main")
		c.expectUntidyIsSame(sampled, 1)
	})
}

// Each form of fdata must select the function that llvm-bolt selects.
func TestTextProfilesFdataForms(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const body = "\t.type %[1]s, @function\n%[1]s: .cfi_startproc; nop; ret; .cfi_endproc\n\t.size %[1]s, .-%[1]s\n"
	const stack = "\t.section .note.GNU-stack\n"
	sources := map[string]string{
		"a.s": "\t.file \"a.c\"\n\t.globl first\nfirst = f\n" + fmt.Sprintf(body, "f") + stack,
		"b.s": "\t.file \"dir/b.c\"\n\t.globl second\nsecond = f\n" + fmt.Sprintf(body, "f") + stack,
		"c.s": "\t.globl third, \"a b\"\nthird = \"a b\"\n" + fmt.Sprintf(body, `"a b"`) + stack,
		"m.c": "void first(void), second(void), third(void);\nint puts(const char *);\nint main(void) { first(); second(); third(); puts(\"ran\"); }\n",
	}
	args := []string{"gcc", harness.KeepRelocations, "-o", filepath.Join(dir, "program")}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		harness.WriteFile(t, filepath.Join(dir, name), []byte(sources[name]))
		args = append(args, filepath.Join(dir, name))
	}
	harness.Must(t, args...)
	program := harness.Program{Toolchain: harness.Native(), Dir: dir, Files: []string{"program"}}
	for _, form := range []struct{ fdata, hot, cold string }{
		{"0 [unknown] 0 1 f/1 0 0 7\n", "first", "second"},
		{"0 [unknown] 0 2 f/2 0 0 7\n", "second", "first"},
		{"0 [unknown] 0 1 f/dir/b.c/1 0 0 7\n", "second", "first"},
		{"boltedcollection\n0 [unknown] 0 1 a\\ b 0 0 7\n4 f/1 0 3 [unknown] 1234 9\n", "third", "first"},
		{"no_lbr cpu-clock:u:\nboltedcollection\n1 f/a.c/1 0 7\n", "first", "second"},
		{"boltedcollection\nno_lbr\n1 f/2 0 7\n", "second", "first"},
	} {
		c := textCase{t, program}
		optimized := program.Derive(t, func(in, out string) { harness.WriteFile(t, out, c.optimize(form.fdata, form.hot)) })
		if harness.Moved(t, program, optimized, form.cold) {
			t.Errorf("%q moved %s", form.fdata, form.cold)
		}
		// llvm-bolt takes the headers in one order only, which is ours.
		theirs := c.boltYAML(c.convert(form.fdata, "fdata"))
		if got, want := c.convert(theirs, "fdata"), c.convert(c.convert(form.fdata, "yaml"), "fdata"); got != want {
			t.Errorf("%q: llvm-bolt reads %q, and we %q", form.fdata, got, want)
		}
	}
}

func TestTextProfilesNameTheBadLine(t *testing.T) {
	t.Parallel()
	c := textCase{t, harness.BuildSample(t, "hot_and_cold.c", "gcc -O1 bfd pie")}
	for _, text := range []string{"1 main 0 1 main 4 0 1\n\n1 main \x1b[0m\n", "S 10 1\n\nS \x1b[0m 1\n", "---\nheader:\n  profile-version: \"\\e[0m\"\n"} {
		path := c.file(text)
		result := gobolt.Try(t, "optimize", c.program.Main(), "-o", filepath.Join(t.TempDir(), "out"), "--data", path)
		if result.Exit != 1 || !strings.Contains(result.Stderr, path+":3: ") || strings.Contains(result.Stderr, "\x1b") {
			t.Errorf("%q: %v", text, result)
		}
	}
}
