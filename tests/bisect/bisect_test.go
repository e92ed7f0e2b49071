package bisect

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func linkPlanted(t *testing.T, flags ...string) string {
	t.Helper()
	return harness.LinkC(t, filepath.Join(t.TempDir(), "planted"), "bfd",
		append(flags, "testdata/planted.c", "testdata/twin.c", "testdata/main.c")...)
}

// expectSkips bisects, and compares the patterns that are printed, in any order.
func expectSkips(t *testing.T, want []string, args ...string) (flag string) {
	t.Helper()
	flag = strings.TrimSpace(gobolt.Must(t, append([]string{"bisect"}, args...)...).Stdout)
	got := strings.Split(strings.Trim(strings.TrimPrefix(flag, "--skip-funcs "), "'"), ",")
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("bisect %q printed %s, want %q", args, flag, want)
	}
	return flag
}

func TestBisectFindsPlantedFaults(t *testing.T) {
	t.Parallel()
	in := linkPlanted(t)
	for how, want := range map[string][]string{
		"a":    {"alone"},
		"p":    {"left", "right"},
		"aptd": {"alone", "left", "right", "twin/2", `dotted\.name\$1`},
	} {
		flag := expectSkips(t, want, in, "--shuffle", "1", "--test", "{} "+how)
		harness.Must(t, "sh", "-c", `"$0" optimize "$1" -o "$1.out" --shuffle 1 `+flag+` && "$1.out" `+how, string(gobolt), in)
	}
	gobolt.Must(t, "instrument", in, "-o", in+".inst")
	harness.Must(t, in+".inst", "-")
	expectSkips(t, []string{"alone"}, in, "--shuffle", "1", "--test", in+" a")
	expectSkips(t, []string{"alone"}, in, "--data", harness.ProfileOf(in+".inst"), "--test", "{} a")
}

func TestBisectLibrary(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	library := harness.LinkC(t, filepath.Join(dir, "libplanted.so"), "bfd", "-shared", "-fPIC", "testdata/planted.c", "testdata/twin.c")
	program := harness.LinkC(t, filepath.Join(dir, "main"), "bfd", "testdata/main.c", "-L"+dir, "-lplanted", "-Wl,-rpath,"+dir)
	expectSkips(t, []string{"alone"}, library, "--shuffle", "1", "--test", program+" a")
}

func TestBisectStripped(t *testing.T) {
	t.Parallel()
	full := linkPlanted(t)
	in, debug := harness.StripApart(t, full)
	nameless := fmt.Sprintf("sub_%x", harness.ReadELF(t, full).Symbol(t, "alone").Value)
	expectSkips(t, []string{nameless}, in, "--shuffle", "1", "--test", "{} a")
	expectSkips(t, []string{"alone", "twin/2"}, in, "--shuffle", "1", "--test", "{} at", "--debug-file", debug)
}

func TestBisectErrors(t *testing.T) {
	t.Parallel()
	in := linkPlanted(t)
	for test, want := range map[string]string{
		"! {}":         "fails on a copy of the input",
		"{} -":         "passes on the full rewrite",
		"cmp {} " + in: "even if every function is skipped",
		"true":         "write {}",
	} {
		if got := gobolt.Try(t, "bisect", in, "--shuffle", "1", "--test", test); got.Exit != 1 || got.Stdout != "" || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s: want an error with %q, got %v", test, want, got)
		}
	}
}
