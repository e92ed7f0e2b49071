package startup

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// isAlignedInFile reports whether a segment of code holds a huge page that is aligned in memory and in the file.
func isAlignedInFile(t *testing.T, path string) bool {
	return slices.ContainsFunc(harness.ReadHeaders(t, path).Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && p.Align == hugePage && p.Vaddr%hugePage == 0 && p.Off%hugePage == 0 && p.Filesz >= hugePage
	})
}

func buildPageUser(t *testing.T, flags string) string {
	sources := []string{"testdata/hugify/main.c", "testdata/hugify/part.c"}
	return harness.LinkC(t, filepath.Join(t.TempDir(), "main"), "bfd", append(strings.Fields(flags), sources...)...)
}

const largeInput = " testdata/hugify/large.c"

func TestHotCodeIsAlignedInTheFile(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]bool{"-pie -DBIG" + largeInput: true, "-no-pie -DBIG" + largeInput: true, "-pie -DBIG": false, "-pie" + largeInput: false} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			in := buildPageUser(t, flags)
			out, result := in+".out", runForPages(t, in).result
			expect := func(path, when string, aligned bool) {
				use := runForPages(t, path)
				if use.result != result || isAlignedInFile(t, path) != aligned {
					t.Errorf("%s: got %+v, want the result %d, and aligned to be %v", when, use, result, aligned)
				}
			}
			gobolt.Must(t, in, "-o", out, "-verify", "-use-old-text=0")
			expect(out, "optimized", want)
			if !want {
				return
			}
			for _, strip := range []string{"strip", "/usr/lib/llvm-19/bin/llvm-strip"} {
				harness.Must(t, strip, "-o", out+".stripped", out)
				expect(out+".stripped", strip, true)
			}
			gobolt.Must(t, out, "-o", out, "-verify", "-use-old-text=0")
			expect(out, "optimized again", true)
			gobolt.Must(t, in, "-o", out, "-use-old-text=0", "-no-huge-pages")
			expect(out, "with -no-huge-pages", false)
		})
	}
}

func TestHugifyPrefersThePageCache(t *testing.T) {
	t.Parallel()
	in, restrict := buildPageUser(t, "-pie"+largeInput), buildRestrict(t)
	out, result := in+".out", runForPages(t, in).result
	gobolt.Must(t, in, "-o", out, "-hugify", "-verify")
	harness.Must(t, "strip", out)
	if !isAlignedInFile(t, out) {
		t.Error("the hot code is not aligned in the file")
	}
	file, err := os.Open(out)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	// The kernel joins only pages that are written back.
	if err := file.Sync(); err != nil {
		t.Fatal(err)
	}
	// Which kind it gets depends on the kernel and the file system.
	use := runForPages(t, out)
	t.Logf("%+v", use)
	if use.result != result || use.huge+use.shared < systemHugePage() {
		t.Errorf("got %+v, want the result %d on a huge page", use, result)
	}
	for _, rules := range []string{"madvise", "no-huge-pages"} {
		if use := runForPages(t, restrict, rules, out); use.result != result || use.copied != 0 {
			t.Errorf("%s: got %+v, want the result %d and no copy", rules, use, result)
		}
	}
	if use := runForPages(t, out, "breakpoint"); use.result != result || use.copied != 0 {
		t.Errorf("with a breakpoint: got %+v, want the result %d and no copy", use, result)
	}
}
