package kernel

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/profile/perf/perftest"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

// recordEntries returns a recording of a kernel that booted at a random address, with one
// sample at the entry of each named function and one in a module.
func recordEntries(t *testing.T, vmlinux string, functions []string) string {
	t.Helper()
	const slide, size = 0x19400000, 16 << 20
	file, r := harness.ReadELF(t, vmlinux), perftest.New(false)
	r.MapKernel(file.Symbol(t, "_text").Value+slide, size)
	for _, name := range functions {
		r.Sample(0, file.Symbol(t, name).Value+slide)
	}
	r.Sample(0, 0xffffffffc0001000)
	data := filepath.Join(t.TempDir(), "perf.data")
	harness.WriteFile(t, data, r.File())
	return data
}

func TestSamplesOfAKernel(t *testing.T) {
	in := small{relocated: true, room: ampleRoom}.link(t)
	out, _ := shuffle(t, in, 1)
	before, after := harness.ReadELF(t, in), harness.ReadELF(t, out)
	var functions []string
	for _, s := range before.Symtab {
		if isFunction(s) && !isPrefix(s.Name) && after.Symbol(t, s.Name).Value != s.Value {
			functions = append(functions, s.Name)
		}
	}
	slices.Sort(functions)
	if len(functions) < 5 {
		t.Fatalf("only %v moved", functions)
	}
	expect := func(data string, flags ...string) {
		t.Helper()
		fdata := gobolt.Must(t, slices.Concat([]string{"profile", "convert", in, data, "-o", "-"}, flags)...).Stdout
		for _, name := range functions {
			if !strings.Contains(strings.ReplaceAll(fdata, "/1 ", " "), fmt.Sprintf("\n1 %s 0 1\n", name)) || strings.Count(fdata, "\n1 ") != len(functions) {
				t.Fatalf("want one sample in each of %v, got\n%s", functions, fdata)
			}
		}
		optimized := filepath.Join(t.TempDir(), "optimized")
		gobolt.Must(t, slices.Concat([]string{"optimize", in, "-o", optimized, "--data", data}, flags)...)
		mustMatch(t, in, optimized)
	}
	data := recordEntries(t, in, functions)
	expect(data)
	expect(recordEntries(t, out, functions), "--sampled-file", out)

	seen := strings.Fields(harness.Must(t, "perf", "script", "-i", data, "-k", in, "-F", "ip,sym").Stdout)
	for _, name := range functions {
		if !slices.Contains(seen, name) {
			t.Errorf("perf itself finds no sample in %s: %v", name, seen)
		}
	}
}
