package dropin

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile/perf/perftest"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

func buildLists(t *testing.T, linker, flags string) string {
	t.Helper()
	return harness.LinkC(t, filepath.Join(t.TempDir(), "lists"), linker, append(strings.Fields(flags), "testdata/lists.c")...)
}

// movedInOrder runs the output, and returns the functions of testdata/lists.c that moved, by their new address.
func movedInOrder(t *testing.T, in, out string) string {
	t.Helper()
	if got := harness.Must(t, out).Stdout; got != "15\n" {
		t.Errorf("printed %q", got)
	}
	before, after := harness.ReadELF(t, in), harness.ReadELF(t, out)
	names := slices.DeleteFunc([]string{"first", "second", "third", "never", "main"}, func(name string) bool {
		return before.Symbol(t, name).Value == after.Symbol(t, name).Value
	})
	slices.SortFunc(names, func(a, b string) int { return int(after.Symbol(t, a).Value) - int(after.Symbol(t, b).Value) })
	return strings.Join(names, " ")
}

func TestListsOfFunctions(t *testing.T) {
	t.Parallel()
	in := buildLists(t, "bfd", "-pie -fno-toplevel-reorder")
	out := in + ".out"
	file := func(text string) string { return harness.FileWith(t, []byte(text)) }
	profile := file("0 [unknown] 0 1 first 0 0 1000\n")
	for _, c := range []struct {
		args          []string
		want, warning string
	}{
		{[]string{"-funcs=sec.*,third/1"}, "second third", ""},
		{[]string{"-funcs=never,nothing", "-data", profile}, "never", `none matches "nothing"`},
		{[]string{"-funcs=first,second", "-skip-funcs=second"}, "first", ""},
		{[]string{"-funcs-no-regex=first,sec.*"}, "first", "none matches"},
		{[]string{"-funcs-file", file("sec.*\nthird\n")}, "second third", ""},
		{[]string{"-funcs-file", file("\r\nsec.*\r\n\r\nthird")}, "second third", ""},
		{[]string{"-funcs-file-no-regex", file("third\r\n(\r\n")}, "third", "none matches"},
		{[]string{"-reorder-functions=user", "-function-order", file("never\nthird\nsecond\nnever\n"), "-data", profile}, "never third second first", ""},
		{[]string{"-function-order", file("\r\nnever\r\n\r\ngone\r\nthird/1\r\nsecond"), "-data", profile}, "never third second first", `none matches "gone"`},
		{[]string{"-reorder-functions=cdsort", "-function-order", file("never"), "-data", profile}, "first", "no effect"},
	} {
		got := gobolt.Must(t, append([]string{in, "-o", out, "-verify"}, c.args...)...)
		if moved := movedInOrder(t, in, out); moved != c.want {
			t.Errorf("%q moved %q, want %q", c.args, moved, c.want)
		}
		if !strings.Contains(got.Stderr, c.warning) || c.warning == "" && strings.Contains(got.Stderr, "warning") {
			t.Errorf("%q: want the warning %q, got %s", c.args, c.warning, got.Stderr)
		}
	}

	gobolt.Optimize(t, in, out, "--function-order", file("third\nfirst\n"))
	if moved := movedInOrder(t, in, out); moved != "third first" {
		t.Errorf("with a list and no profile, %q moved", moved)
	}
	gobolt.Must(t, "instrument", in, "-o", out, "--funcs", "second")
	if moved, counts := movedInOrder(t, in, out), gobolt.Counts(t, harness.ProfileOf(out)); moved != "second" || counts.Entries("second") != 1 || counts.Entries("first") != 0 {
		t.Errorf("instrumenting one function moved %q, and counted %v", moved, counts)
	}
}

func TestHotText(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ linker, flags string }{
		{"bfd", "-pie"}, {"bfd", "-fno-pie -no-pie"}, {"lld", "-fPIE -no-pie"}, {"bfd", "-static"},
		{"bfd", "-pie -DFUNCTIONS -rdynamic -fno-toplevel-reorder"}, {"lld", "-fPIC -pie -DFUNCTIONS"}, {"bfd", "-fno-pie -no-pie -DFUNCTIONS -g -fno-toplevel-reorder"},
		{"bfd", "-pie -DLABELS -fno-toplevel-reorder -Wl,-z,pack-relative-relocs"},
	} {
		t.Run(c.linker+" "+c.flags, func(t *testing.T) {
			t.Parallel()
			in := buildLists(t, c.linker, c.flags)
			out := in + ".out"
			profile := harness.FileWith(t, []byte("0 [unknown] 0 1 first 0 0 1000\n0 [unknown] 0 1 main 0 0 1\n"))
			expect := func(when string) {
				if got := harness.Must(t, out, "bounds").Stdout; got != "30\n1 1 0 1\n" {
					t.Errorf("%s: printed %q", when, got)
				}
			}
			gobolt.Optimize(t, in, out, "--data", profile, "--hot-text")
			expect("optimized")
			flipper := harness.NewFlipper(t, in, out)
			flipper.ExpectRejected(t, "stored bounds", harness.BitsIn(addr.In(harness.ReadELF(t, out).Symbol(t, "stored").Value), 16), 10)
			gobolt.Optimize(t, out, out, "--data", profile, "--hot-text")
			expect("optimized again")
			harness.Must(t, "strip", out)
			expect("stripped")
		})
	}
}

func TestHotTextAddsTheSymbols(t *testing.T) {
	t.Parallel()
	original := harness.BuildSample(t, "hot_and_cold.c", "gcc -O1 bfd pie")
	optimized := original.Derive(t, func(in, out string) { gobolt.Must(t, in, "-o", out, "-hot-text", "-funcs=hot_0", "-verify") })
	optimized.Expect(t, original.Output(t), "with -hot-text")
	file := harness.ReadELF(t, optimized.Main())
	if hot := file.Symbol(t, "hot_0"); file.Symbol(t, "__hot_start").Value > hot.Value || file.Symbol(t, "__hot_end").Value != hot.Value+hot.Size {
		t.Errorf("the symbols do not bound %+v", hot)
	}
}

func TestSamplesOfOneProcess(t *testing.T) {
	t.Parallel()
	const base, child = 0x555555554000, harness.SampledPID + 1
	in := buildLists(t, "bfd", "-pie")
	r, file := perftest.New(false), harness.ReadELF(t, in)
	harness.MapCode(t, r, in, base)
	r.Fork(harness.SampledPID, child, child)
	r.Sample(harness.SampledPID, base+file.Symbol(t, "first").Value)
	r.Sample(child, base+file.Symbol(t, "second").Value)
	data := harness.WriteRecording(t, r)
	for pid, want := range map[int]string{0: "map[first:1 second:1]", harness.SampledPID: "map[first:1]", child: "map[second:1]"} {
		if got := harness.SamplesOfEach(gobolt.Converted(t, in, data, "--pid", fmt.Sprint(pid))); fmt.Sprint(got) != want {
			t.Errorf("--pid %d takes %v, want %s", pid, got, want)
		}
	}
	gobolt.Must(t, in, "-o", in+".out", "-p", data, fmt.Sprint("-pid=", child))
	if moved := movedInOrder(t, in, in+".out"); moved != "second" {
		t.Errorf("the child's samples moved %q", moved)
	}
	if got := gobolt.OverExisting(t, "an unknown process", in, "--data", data, "--pid", "99"); !strings.Contains(got.Stderr, "no samples of process 99") {
		t.Errorf("an unknown process gives %v", got)
	}
}
