package aarch64

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func buildAArch64(t *testing.T, source, variant string, linkFlags ...string) harness.Program {
	t.Helper()
	return harness.AArch64().Build(t, harness.ReadSample(t, source), harness.Variants(t, variant)[0], linkFlags...)
}

func TestAArch64CallsBeyondReach(t *testing.T) {
	t.Parallel()
	const reach = 128 << 20
	sample := harness.ReadSample(t, "testdata/far.c")
	for _, variant := range sample.Variants {
		t.Run(variant.String(), func(t *testing.T) {
			original := harness.AArch64().Build(t, sample, variant, harness.KeepRelocations)
			before := harness.Addresses(t, original, sample.Moves)
			if slices.Contains(variant.Flags, "-DGAP") && before["far_callee"]-before["near_callee"] < reach {
				t.Fatalf("the input's functions are near: %v", before)
			}
			for _, rewritten := range gobolt.InEveryMode(t, original) {
				if now := harness.Addresses(t, rewritten, sample.Moves); now["near_callee"]-before["near_callee"] < reach {
					t.Errorf("the new code is near the old: %v, and before %v", now, before)
				}
			}
			if !slices.Contains(variant.Flags, "-DGAP") {
				gobolt.InEveryMode(t, original, "--skip-funcs", "near_callee")
				gobolt.InEveryMode(t, harness.AArch64().Build(t, sample, variant, "-s"))
				gobolt.Shuffled(t, gobolt.Shuffled(t, original, 1), 2).Expect(t, original.Output(t), "shuffled twice")
			}
		})
	}
}

func TestAArch64LandingPadsAreEnforced(t *testing.T) {
	t.Parallel()
	const flags = " -nostdlib -ffreestanding -mbranch-protection=standard"
	for _, variant := range []string{"gcc -O2 bfd static", "clang -O2 lld static", "gcc -O2 lld static -DFAR"} {
		for _, link := range []string{harness.KeepRelocations, "-Wl,-O1"} {
			t.Run(variant+" "+link, func(t *testing.T) {
				t.Parallel()
				variant := harness.Variants(t, variant+flags)[0]
				original := harness.AArch64().Build(t, harness.Sample{Path: "testdata/guarded.c"}, variant, link)
				for _, program := range append(gobolt.InEveryMode(t, original, "--skip-funcs", "stays.*"), original) {
					if got := program.Command("astray").Run(t); !strings.Contains(got.Stderr, "Illegal instruction") {
						t.Errorf("a call past a landing pad gives %v", got)
					}
				}
			})
		}
	}
}

// countErrata counts the sequences of erratum 843419 that erratum.c has, by their bytes.
func countErrata(t *testing.T, path string) (count int) {
	t.Helper()
	for _, s := range harness.ReadELF(t, path).Sections {
		code, _ := s.Data()
		for at := 0; at+12 <= len(code) && s.Flags&elf.SHF_EXECINSTR != 0; at += 4 {
			word := func(n int) uint32 { return binary.LittleEndian.Uint32(code[at+4*n:]) }
			if (s.Addr+uint64(at))%4096 >= 4088 && word(0)&0x9f00001f == 0x90000001 && word(1) == 0xf94003e2 && word(2)&0x3b0003e0 == 0x39000020 {
				count++
			}
		}
	}
	return count
}

func TestAArch64ErratumIsNotMadeAgain(t *testing.T) {
	t.Parallel()
	const source = "testdata/erratum.c"
	if countErrata(t, buildAArch64(t, source, "gcc -O2 bfd pie -mno-fix-cortex-a53-843419").Main()) == 0 {
		t.Fatal("the sample does not meet the erratum")
	}
	original := buildAArch64(t, source, "gcc -O2 bfd pie -Wl,--fix-cortex-a53-843419=adrp", harness.KeepRelocations)
	for seed := range 20 {
		if count := countErrata(t, gobolt.Shuffled(t, original, seed).Main()); count > 0 {
			t.Errorf("seed %d gives %d sequences", seed, count)
		}
	}
}

func TestAArch64HooksAndPageSizes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ hook, mode, page string }{
		{"entry_point", "static", "4096"}, {"entry_point", "static", "16384"}, {"entry_point", "static", "65536"},
		{"init", "pie", "4096"}, {"init_array", "shared", "4096"},
	} {
		t.Run(c.hook+" "+c.page, func(t *testing.T) {
			t.Parallel()
			original := buildAArch64(t, harness.SamplePath("hot_and_cold.c"), "gcc -O1 bfd "+c.mode, harness.KeepRelocations)
			original.Toolchain.Emulator = append(original.Toolchain.Emulator, "-p", c.page)
			counting := original.Derive(t, func(in, out string) {
				if summary := gobolt.Must(t, "instrument", in, "-o", out, "--runtime-lib-init-hook", c.hook).Stderr; !strings.Contains(summary, " "+c.hook+"\n") {
					t.Errorf("another hook was taken:\n%s", summary)
				}
			})
			for range 2 {
				counting.Expect(t, original.Output(t), "instrumented")
			}
			if counts := gobolt.MainCounts(t, counting); counts.Entries("main") != 2 || counts.Entries("hot_0") == 0 {
				t.Errorf("two runs enter main %d times and hot_0 %d", counts.Entries("main"), counts.Entries("hot_0"))
			}
		})
	}
}

func TestAArch64Inspection(t *testing.T) {
	t.Parallel()
	program := buildAArch64(t, harness.SamplePath("switches.c"), "gcc -O2 bfd pie -mbranch-protection=standard", harness.KeepRelocations)
	for want, flags := range map[string][]string{"AArch64": nil, "paciasp": {"--disassemble", "main"}, "entry_point": {"--hooks"}, "CIE": {"--eh-frame"}} {
		if got := gobolt.Must(t, append([]string{"inspect", program.Main()}, flags...)...).Stdout; !strings.Contains(got, want) {
			t.Errorf("inspect %v does not show %s:\n%.1000s", flags, want, got)
		}
	}
}

func TestAArch64KernelIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source, kernel := filepath.Join(dir, "kernel.c"), filepath.Join(dir, "vmlinux")
	harness.WriteFile(t, source, []byte(`const char linux_banner[] = "Linux"; void _stext(void) {}`))
	harness.Must(t, "aarch64-linux-gnu-gcc", "-nostdlib", "-static", "-Wl,-e,_stext,-Ttext=0xffff800080000000", source, "-o", kernel)
	got := gobolt.Try(t, "optimize", kernel, "-o", kernel+".opt", "--shuffle", "1")
	if _, err := os.Stat(kernel + ".opt"); got.Exit != 1 || !strings.Contains(got.Stderr, "is a kernel for AArch64") || err == nil {
		t.Errorf("got %v, and the output: %v", got, err)
	}
}

func TestGoboltOnAArch64RewritesBothMachines(t *testing.T) {
	t.Parallel()
	foreign := filepath.Join(t.TempDir(), "gobolt")
	if got := (harness.Command{Args: []string{"go", "build", "-trimpath", "-o", foreign, "../../cmd/gobolt"}, Env: []string{"GOARCH=arm64", "CGO_ENABLED=0"}, Limit: harness.BuildLimit}).Run(t); got.Exit != 0 {
		t.Fatal(got)
	}
	for _, original := range []harness.Program{harness.BuildSample(t, "switches.c", "gcc -O2 bfd pie"), buildAArch64(t, harness.SamplePath("switches.c"), "gcc -O2 bfd pie", harness.KeepRelocations)} {
		rewrite := func(args ...string) harness.Program {
			rewritten := original.Derive(t, func(in, out string) {
				harness.Must(t, slices.Concat([]string{"qemu-aarch64", foreign}, args, []string{in, "-o", out})...)
			})
			rewritten.Expect(t, original.Output(t), args[0])
			return rewritten
		}
		if gobolt.MainCounts(t, rewrite("instrument")).Entries("main") != 1 {
			t.Error("main was not counted")
		}
		if !bytes.Equal(harness.ReadFile(t, rewrite("optimize", "--shuffle", "1").Main()), harness.ReadFile(t, gobolt.Shuffled(t, original, 1).Main())) {
			t.Errorf("the two builds of gobolt shuffle a file for %s differently", original.Toolchain.Name)
		}
	}
}
