package debuginfo

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestEveryLineIsHitAsOften(t *testing.T) {
	t.Parallel()
	const source = "testdata/lines/statements.c"
	gdb := []string{"gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", "-iex", "set auto-load off"}
	for line := 1; line < strings.Count(string(harness.ReadFile(t, source)), "\n"); line++ {
		gdb = append(gdb, "-ex", fmt.Sprintf(`dprintf statements.c:%d,"line %[1]d\n"`, line))
	}
	trace := func(t *testing.T, path string) string {
		output := harness.Must(t, append(gdb[:len(gdb):len(gdb)], "-ex", "run", path)...).Stdout
		return strings.Join(regexp.MustCompile(`(?m)^line \d+$`).FindAllString(output, -1), "\n")
	}
	for _, build := range [][]string{{"gcc", "-O0"}, {"clang-19", "-O0"}, {"gcc", "-O2"}, {"clang-19", "-O2", "-fno-asynchronous-unwind-tables"}} {
		t.Run(strings.Join(build, ""), func(t *testing.T) {
			t.Parallel()
			in, out := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out")
			harness.Must(t, append(build, "-g", harness.KeepRelocations, source, "-o", in)...)
			want := trace(t, in)
			if !strings.Contains(want, "line 20\n") {
				t.Fatalf("the original stops at:\n%s", want)
			}
			rewrites := [][]string{{"--shuffle=1"}, {"--shuffle=2"}}
			if build[1] == "-O0" {
				rewrites[1] = []string{"--lite=0", "--reorder-blocks=reverse"}
			}
			for _, flags := range rewrites {
				if flags[0] == "--lite=0" {
					gobolt.Must(t, append([]string{in, "-o", out}, flags...)...)
				} else {
					gobolt.Optimize(t, in, out, flags...)
				}
				if harness.ReadELF(t, in).Symbol(t, "visit").Value == harness.ReadELF(t, out).Symbol(t, "visit").Value {
					t.Errorf("%v: visit did not move", flags)
				}
				if got := trace(t, out); got != want {
					t.Errorf("%v: gdb stops at %q, want %q", flags, strings.ReplaceAll(got, "\nline", ""), strings.ReplaceAll(want, "\nline", ""))
				}
			}
		})
	}
}
