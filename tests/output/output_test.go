package output

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestOutputDoesNotDependOnThreads(t *testing.T) {
	t.Parallel()
	program := harness.BuildSample(t, "exceptions.cc", "gcc -O2 bfd static")
	one := harness.ReadFile(t, gobolt.Shuffled(t, program, 1, "--threads", "1").Main())
	for range 3 {
		if !bytes.Equal(one, harness.ReadFile(t, gobolt.Shuffled(t, program, 1, "--threads", "4").Main())) {
			t.Fatal("one thread and four give different bytes")
		}
	}
}

func TestEachLayoutHasItsOwnBuildID(t *testing.T) {
	t.Parallel()
	harness.ForVariants(t, "broad.c", "gcc -O2 bfd|lld pie -Wl,--build-id", func(t *testing.T, program harness.Program) {
		notes := map[string]bool{}
		for _, p := range []harness.Program{program, gobolt.Shuffled(t, program, 1), gobolt.Shuffled(t, program, 2)} {
			notes[string(harness.ReadELF(t, p.Main()).Contents(t, ".note.gnu.build-id"))] = true
		}
		if len(notes) != 3 {
			t.Errorf("the original and two shuffles have %d build-ids", len(notes))
		}
	})
}

func TestFileModeIsKept(t *testing.T) {
	t.Parallel()
	program := harness.BuildSample(t, "broad.c", "gcc -O2 bfd pie")
	for _, mode := range []os.FileMode{0o700, 0o644, 0o777, 0o555} {
		if err := os.Chmod(program.Main(), mode); err != nil {
			t.Fatal(err)
		}
		info, err := os.Stat(gobolt.Shuffled(t, program, 1).Main())
		if err != nil {
			t.Fatal(err)
		}
		if info.Mode() != mode {
			t.Errorf("mode %v became %v", mode, info.Mode())
		}
	}
}

func TestOutputMayNameTheInput(t *testing.T) {
	t.Parallel()
	program := harness.BuildSample(t, "broad.c", "gcc -O2 bfd pie")
	want, elsewhere := program.Output(t), gobolt.Shuffled(t, program, 1)
	gobolt.Shuffle(t, program.Main(), program.Main(), 1)
	program.Expect(t, want, "rewritten in place")
	if !bytes.Equal(harness.ReadFile(t, program.Main()), harness.ReadFile(t, elsewhere.Main())) {
		t.Error("rewriting in place gives other bytes")
	}
	if entries, err := os.ReadDir(program.Dir); err != nil || len(entries) != 1 {
		t.Errorf("the folder holds %v (%v), want the program alone", entries, err)
	}
}

func TestSegments(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, program harness.Program) {
		before, after := harness.ReadELF(t, program.Main()), harness.ReadELF(t, gobolt.Shuffled(t, program, 1).Main())
		for _, old := range before.Progs {
			kept := slices.ContainsFunc(after.Progs, func(p *elf.Prog) bool { return p.Type == old.Type && p.Flags == old.Flags })
			if !kept && slices.Contains([]elf.ProgType{elf.PT_GNU_STACK, elf.PT_GNU_RELRO, elf.PT_GNU_EH_FRAME, elf.PT_TLS}, old.Type) {
				t.Errorf("%v with %v is gone", old.Type, old.Flags)
			}
		}
		var end uint64
		for _, p := range after.Progs {
			if p.Type != elf.PT_LOAD {
				continue
			}
			if p.Vaddr < end || (p.Vaddr-p.Off)%max(p.Align, 4096) != 0 || p.Flags&elf.PF_W != 0 && p.Flags&elf.PF_X != 0 {
				t.Errorf("segment is out of order, misaligned, or writable code: %+v", p.ProgHeader)
			}
			end = p.Vaddr + p.Memsz
		}
	}
	harness.ForVariants(t, "broad.c", "gcc -O2 bfd|lld pie|static|shared", check)
	harness.ForVariants(t, "broad.c", "gcc -O2 bfd nopie -Wl,-z,execstack", check)
}

func TestShuffleSplitsFunctionsAndLeavesTraps(t *testing.T) {
	t.Parallel()
	program := harness.BuildSample(t, "switches.c", "clang -O2 lld pie")
	before := harness.ReadELF(t, program.Main())
	coldPart := regexp.MustCompile(`^(.+)\.cold(\.\d+)?$`)
	parts := 0
	for seed := 1; seed <= 4; seed++ {
		after := harness.ReadELF(t, gobolt.Shuffled(t, program, seed).Main())
		for _, symbol := range after.Symtab {
			if match := coldPart.FindStringSubmatch(symbol.Name); match != nil {
				parts++
				before.Symbol(t, match[1])
				if symbol.Info != elf.ST_INFO(elf.STB_LOCAL, elf.STT_FUNC) || symbol.Size == 0 {
					t.Errorf("%+v is not a local function with a size", symbol)
				}
			}
		}
		old := before.Symbol(t, "nested")
		if left := after.At(t, old.Value, old.Size); bytes.Count(left, []byte{0xcc}) != len(left) {
			t.Errorf("seed %d left % x behind", seed, left)
		}
	}
	if parts == 0 {
		t.Error("no function was split")
	}
}

func TestStaleDebugLinkIsDropped(t *testing.T) {
	t.Parallel()
	const section = ".gnu_debuglink"
	program := harness.BuildSample(t, "broad.c", "gcc -O2 bfd pie -g").Derive(t, func(in, out string) {
		harness.Must(t, "objcopy", "--strip-debug", "--add-gnu-debuglink="+in, in, out)
	})
	rewritten := program.Derive(t, func(in, out string) {
		stderr := gobolt.Must(t, "optimize", in, "-o", out, "--shuffle", "1").Stderr
		if !regexp.MustCompile(`(?i)warning.*(debug|DWARF)`).MatchString(stderr) {
			t.Errorf("no warning about %s in:\n%s", section, stderr)
		}
	})
	if harness.ReadELF(t, program.Main()).Section(section) == nil || harness.ReadELF(t, rewritten.Main()).Section(section) != nil {
		t.Errorf("want %s in the input and not in the output", section)
	}
	rewritten.Expect(t, program.Output(t), "without "+section)
}

// Stripping a Rust library leaves a dynamic symbol in whichever section gets the index of its old one.
func TestSymbolOfDroppedSectionStaysDefined(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source, in, out := filepath.Join(dir, "a.c"), filepath.Join(dir, "in.so"), filepath.Join(dir, "out.so")
	harness.WriteFile(t, source, []byte(`int f(int x) { return x + 1; }
__asm__(".section .gnu_debuglink, \"\"\n.globl marker\nmarker: .quad 0\n.text");`))
	harness.Must(t, "gcc", "-shared", "-fPIC", source, "-o", in)
	if result := gobolt.Shuffle(t, in, out, 1); result.Functions.Moved == 0 {
		t.Error("nothing moved")
	}
	if defined := harness.Must(t, "llvm-nm-19", "--dynamic", "--defined-only", out).Stdout; !strings.Contains(defined, "marker") {
		t.Errorf("marker is not among the defined symbols:\n%s", defined)
	}
}

func TestControlFlowProtectionSurvives(t *testing.T) {
	t.Parallel()
	endbr64 := []byte{0xf3, 0x0f, 0x1e, 0xfa}
	harness.ForVariants(t, "cet.c", "gcc|clang -O2 bfd pie -Wl,-z,ibt,-z,shstk", func(t *testing.T, program harness.Program) {
		marks := func(path string) string {
			code := harness.Must(t, "objdump", "-d", path).Stdout
			return fmt.Sprintf("%d endbr64, %d notrack", strings.Count(code, "endbr64"), strings.Count(code, "notrack"))
		}
		want := marks(program.Main())
		if strings.HasSuffix(want, " 0 notrack") {
			t.Fatalf("the original has %s", want)
		}
		for seed := 1; seed <= 3; seed++ {
			path := gobolt.Shuffled(t, program, seed).Main()
			if got := marks(path); got != want {
				t.Errorf("seed %d: %s, want %s", seed, got, want)
			}
			after := harness.ReadELF(t, path)
			for _, name := range []string{"main", "compare", "negate", "set_up"} {
				if !bytes.Equal(after.At(t, after.Symbol(t, name).Value, 4), endbr64) {
					t.Errorf("seed %d: %s does not start with endbr64", seed, name)
				}
			}
			if notes := harness.Must(t, "readelf", "-n", path).Stdout; !strings.Contains(notes, "IBT, SHSTK") {
				t.Errorf("seed %d: the properties are gone:\n%s", seed, notes)
			}
		}
	})
}

func TestProbeNotesNameTheirNops(t *testing.T) {
	t.Parallel()
	location := regexp.MustCompile(`Location: (0x[0-9a-f]+)`)
	harness.ForVariants(t, "sdt.c", "gcc -O2 bfd|lld pie|nopie", func(t *testing.T, program harness.Program) {
		for seed := 1; seed <= 3; seed++ {
			path := gobolt.Shuffled(t, program, seed).Main()
			probes := location.FindAllStringSubmatch(harness.Must(t, "readelf", "-n", path).Stdout, -1)
			if len(probes) < 3 {
				t.Fatalf("seed %d: %d probes, want at least 3", seed, len(probes))
			}
			for _, probe := range probes {
				var address uint64
				if _, err := fmt.Sscan(probe[1], &address); err != nil {
					t.Fatal(err)
				}
				if got := harness.ReadELF(t, path).At(t, address, 1)[0]; got != 0x90 {
					t.Errorf("seed %d: the probe at %#x names the byte %#x", seed, address, got)
				}
			}
		}
	})
}
