package profiles

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// packedSource has functions of which every other one runs. Their rare paths, and
// the other functions, run only if the program has an argument.
func packedSource() string {
	var c strings.Builder
	c.WriteString(`#include <stdio.h>
volatile long sink, rare;
#define BULK(n) sink = n; sink += 3; sink ^= n + 5; sink *= 7; sink -= n; sink |= 64; sink /= 3;
#define STEP(n) if (__builtin_expect(rare == n % 3 + 1, 1)) { BULK(n) } x = x * 3 + n;
#define F(n) __attribute__((noipa)) long f##n(long x) { \
  STEP(n) for (int i = 0; i < 500 + rare; i++) x ^= x >> 3 ^ sink; STEP(n + 1) STEP(n + 2) return x & 0xffff; }
`)
	const count = 400
	for n := range count {
		fmt.Fprintf(&c, "F(%d)\n", n)
	}
	c.WriteString("int main(int argc, char **argv) { long x = 1; for (int i = 0; i < 20; i++) { rare = argc > 1 ? i % 4 : 0;\n")
	for n := range count {
		fmt.Fprintf(&c, "if (%d || rare) x += f%d(x);\n", 1-n%2, n)
	}
	return c.String() + `} printf("%ld %ld\n", x, sink); }`
}

func loadedSize(t *testing.T, path string) (size uint64) {
	for _, segment := range harness.ReadELF(t, path).Progs {
		if segment.Type == elf.PT_LOAD {
			size += segment.Memsz
		}
	}
	return size
}

// exactProfile counts one run. Its layout is the same every time, while that of --train has padding that depends on timing.
func exactProfile(t *testing.T, app string) string {
	dir := t.TempDir()
	counting, profile := filepath.Join(dir, "counting"), filepath.Join(dir, "profile")
	gobolt.Must(t, "instrument", app, "-o", counting, "--instrumentation-file", profile)
	harness.Must(t, counting)
	return profile
}

func TestPackingOfHotCode(t *testing.T) {
	t.Parallel()
	app := filepath.Join(t.TempDir(), "app")
	harness.WriteFile(t, app+".c", []byte(packedSource()))
	harness.Must(t, "gcc", "-O1", harness.KeepRelocations, "-o", app, app+".c")
	want := harness.Must(t, app, "rare").Stdout
	optimize := func(in, suffix string, flags ...string) string {
		out := app + suffix
		stats := gobolt.Optimize(t, in, out, append(flags, "--data", exactProfile(t, in))...)
		if got := harness.Must(t, out, "rare").Stdout; got != want || stats.Functions.Moved < 200 {
			t.Errorf("%s: %d functions moved, and it prints %q, not %q", suffix, stats.Functions.Moved, got, want)
		}
		return out
	}
	reused, grown := optimize(app, ".reused"), optimize(app, ".grown", "--use-old-text=0")
	optimize(reused, ".twice")

	// The new unwind tables are most of what is added.
	if was, is, apart := loadedSize(t, app), loadedSize(t, reused), loadedSize(t, grown); is > was*115/100 || apart < was*140/100 {
		t.Errorf("%d bytes were loaded; now %d are, and %d without reuse", was, is, apart)
	}

	longBranch := regexp.MustCompile(`:\t0f 8[0-9a-f] `)
	jumpsBack := regexp.MustCompile(`(?m)^ *([0-9a-f]+):\tj[lgn]\w* +([0-9a-f]+) <f\d*[02468]\+`)
	for _, out := range []string{reused, grown} {
		if code := harness.Must(t, "objdump", "--disassemble=f0", out).Stdout; len(longBranch.FindAllString(code, -1)) > 1 || strings.Count(code, "<f0.cold") != 3 {
			t.Errorf("want most of three branches to be short, and to lead on to the cold part:\n%s", code)
		}
		// A loop that would lie across two cache lines is moved to the start of one.
		var loops, across int
		for _, m := range jumpsBack.FindAllStringSubmatch(harness.Must(t, "objdump", "-d", "--no-show-raw-insn", out).Stdout, -1) {
			var from, to uint64
			fmt.Sscanf(m[1]+" "+m[2], "%x %x", &from, &to)
			if to < from && from-to < 62 {
				loops++
				if to/64 != (from+1)/64 {
					across++
				}
			}
		}
		if loops < 200 || across > loops/20 {
			t.Errorf("%d of %d hot loops lie across two cache lines", across, loops)
		}
	}
}

// Functions that must stay cut the old text into stretches that are too short for the hot code.
func TestHotCodeStaysInOnePiece(t *testing.T) {
	t.Parallel()
	app := filepath.Join(t.TempDir(), "app")
	harness.WriteFile(t, app+".c", []byte(packedSource()))
	harness.Must(t, "gcc", "-O1", "-g", harness.KeepRelocations, "-o", app, app+".c")
	want := harness.Must(t, app, "rare").Stdout
	for _, step := range [][2]string{{app, app + ".once"}, {app + ".once", app + ".twice"}} {
		out := step[1]
		gobolt.Optimize(t, step[0], out, "--train", "{}", "--skip-funcs", "f[0-9]*1")
		if got := harness.Must(t, out, "rare").Stdout; got != want {
			t.Errorf("%s prints %q, not %q", out, got, want)
		}
		file := harness.ReadELF(t, out)
		symbols, _ := file.Symbols()
		var hot, coldInOldText int
		for _, s := range symbols {
			switch {
			case regexp.MustCompile(`^f\d*[02468]$`).MatchString(s.Name) && file.Sections[s.Section].Name == ".text":
				hot++
			case strings.Contains(s.Name, ".cold") && file.Sections[s.Section].Name == ".text.original":
				coldInOldText++
			}
		}
		if hot != 200 || out == app+".once" && coldInOldText < 100 {
			t.Errorf("%s: the new section has %d of 200 hot functions, and the old one %d cold fragments", out, hot, coldInOldText)
		}
	}
}

// llvm-bolt's instrumentation gives such profiles for functions that have a cold part.
func TestFunctionWhoseCountsVanishKeepsItsLayout(t *testing.T) {
	t.Parallel()
	app := filepath.Join(t.TempDir(), "app")
	harness.WriteFile(t, app+".c", []byte(`volatile int sink;
__attribute__((noipa, cold)) void complain(void) { sink = 1; }
__attribute__((noipa)) int split(int n) { if (n > 9) { complain(); sink *= 3; sink /= n; } for (; n > 0; n--) sink += n * sink % 7; return sink; }
int main(int argc, char **argv) { split(argc); }`))
	harness.Must(t, "gcc", "-O2", harness.KeepRelocations, "-o", app, app+".c")
	before := harness.ReadELF(t, app)
	// None of its branches has a record.
	harness.WriteFile(t, app+".fdata", []byte("0 [unknown] 0 1 split 0 0 1000\n1 split.cold/1 0 1 complain 0 0 1\n"))
	gobolt.Optimize(t, app, app+".opt", "--data", app+".fdata")
	harness.Must(t, app+".opt")
	after := harness.ReadELF(t, app+".opt")
	was, is := before.Symbol(t, "split"), after.Symbol(t, "split")
	if is.Value == was.Value || is.Size > was.Size || is.Size < was.Size*3/4 || !slices.ContainsFunc(after.Symtab, isColdFragmentOf("split")) {
		t.Errorf("want it moved, and split as it was: %+v became %+v", was, is)
	}
}
