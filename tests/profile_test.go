package tests

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// boltProfile runs the program under llvm-bolt's instrumentation, and returns
// the path of the profile.
func boltProfile(t *testing.T, program harness.Program) string {
	t.Helper()
	profile := filepath.Join(t.TempDir(), "profile.fdata")
	program.Derive(t, func(in, out string) {
		harness.Must(t, "/usr/lib/llvm-22/bin/llvm-bolt", in, "-o", out, "-instrument", "-instrumentation-file="+profile)
	}).Output(t)
	return profile
}

// moved reports whether a function has another address in after than in before.
func moved(t *testing.T, before, after harness.Program, name string) bool {
	t.Helper()
	return addresses(t, before, []string{name})[name] != addresses(t, after, []string{name})[name]
}

func TestProfileImprovesTheLayout(t *testing.T) {
	t.Parallel()
	forVariants(t, "hot_and_cold.c", "gcc|clang -O1 bfd pie|nopie|shared", func(t *testing.T, program harness.Program) {
		profile := boltProfile(t, program)
		optimized := program.Derive(t, func(in, out string) {
			got := gobolt.Optimize(t, in, out, "--data", profile).Profile
			if got == nil {
				t.Fatal("--stats says nothing of the profile")
			}
			if got.Matched < 0.99 || got.HotBytes.After >= got.HotBytes.Before || got.TakenBranches.After*2 >= got.TakenBranches.Before {
				t.Errorf("want a full match, fewer hot bytes and under half the taken branches: %+v", *got)
			}
		})
		optimized.Expect(t, program.Output(t), "optimized")
		if !moved(t, program, optimized, "hot_0") || moved(t, program, optimized, "never_0") {
			t.Error("want hot_0 moved and never_0 left alone")
		}
		before, after := harness.ReadELF(t, program.Main()), harness.ReadELF(t, optimized.Main())
		if was, is := before.Symbol(t, "hot_0").Size, after.Symbol(t, "hot_0").Size; is*2 > was {
			t.Errorf("hot_0 went from %d bytes to %d, want most of it split off", was, is)
		}
	})
}

// A profile that only has calls to a function says nothing of its blocks.
func TestFunctionThatIsOnlyCalledStaysWhole(t *testing.T) {
	t.Parallel()
	program := build(t, "hot_and_cold.c", "gcc -O1 bfd pie")
	profile := filepath.Join(t.TempDir(), "calls.fdata")
	if err := os.WriteFile(profile, []byte("0 [unknown] 0 1 hot_0 0 0 1000\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	optimized := program.Derive(t, func(in, out string) { gobolt.Optimize(t, in, out, "--data", profile) })
	optimized.Expect(t, program.Output(t), "optimized")
	if split := slices.ContainsFunc(harness.ReadELF(t, optimized.Main()).Symtab, isColdFragmentOf("hot_0")); split || !moved(t, program, optimized, "hot_0") {
		t.Errorf("want hot_0 moved whole; split is %v", split)
	}
}

func TestCallsThatRanSkipThePLT(t *testing.T) {
	t.Parallel()
	forVariants(t, "hot_and_cold.c", "gcc -O1 bfd|lld pie|nopie -Wl,-z,lazy", func(t *testing.T, program harness.Program) {
		profile := boltProfile(t, program)
		for calls, want := range map[string]bool{"hot": false, "none": true} {
			optimized := program.Derive(t, func(in, out string) { gobolt.Optimize(t, in, out, "--data", profile, "--plt", calls) })
			optimized.Expect(t, program.Output(t), calls)
			code := harness.Must(t, "objdump", "--disassemble=main", optimized.Main())
			if got := strings.Contains(code.Stdout, "printf@plt"); got != want {
				t.Errorf("--plt %s: main calls the PLT is %v", calls, got)
			}
		}
	})
}

func TestOptimizedProgramsBehaveTheSame(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, program harness.Program) {
		want, profile := program.Output(t), boltProfile(t, program)
		optimized := program.Derive(t, func(in, out string) { gobolt.Optimize(t, in, out, "--data", profile) })
		optimized.Expect(t, want, "optimized")
		if !moved(t, program, optimized, "main") {
			t.Error("main did not move")
		}
		checkReadelf(t, program, optimized)
		for _, strip := range strippers(program.Toolchain) {
			checkStripped(t, strip, program, optimized, want)
		}
		shuffled(t, optimized, 1).Expect(t, want, "optimized and then shuffled")
	}
	forVariants(t, "switches.c", "gcc|clang -O2 bfd pie|nopie", check)
	forVariants(t, "exceptions.cc", "gcc|clang -O2 lld pie|nopie", check)
}

func TestBoltCommandForm(t *testing.T) {
	t.Parallel()
	const core = "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions"
	lines := []string{
		core, core + " -split-all-cold", core + " -split-eh", core + " -split-all-cold -split-eh -lite=0",
		"-lite", "-lite=1", "-lite=false", "--reorder-blocks ext-tsp --split-functions=true",
		"-reorder-blocks=none", "-reorder-blocks=reverse", "-reorder-blocks=ext-tsp",
	}
	for _, order := range strings.Fields("none exec-count hfsort hfsort+ cdsort pettis-hansen random") {
		lines = append(lines, "-reorder-functions="+order)
	}
	check := func(t *testing.T, program harness.Program) {
		want, profile := program.Output(t), boltProfile(t, program)
		for _, line := range lines {
			t.Run(line, func(t *testing.T) {
				rewritten := boltForm(t, program, profile, line)
				rewritten.Expect(t, want, "rewritten")
				if !moved(t, program, rewritten, "main") {
					t.Error("main did not move")
				}
			})
		}
	}
	forVariants(t, "exceptions.cc", "gcc|clang -O2 bfd pie", check)
}

func boltForm(t *testing.T, program harness.Program, profile, flags string) harness.Program {
	t.Helper()
	return program.Derive(t, func(in, out string) {
		t.Helper()
		gobolt.Must(t, slices.Concat([]string{in, "-o", out, "-data=" + profile}, strings.Fields(flags))...)
	})
}

func TestBoltFlagsTakeEffect(t *testing.T) {
	t.Parallel()
	program := build(t, "hot_and_cold.c", "gcc -O1 bfd pie")
	profile := boltProfile(t, program)
	with := func(flags string) harness.Program { return boltForm(t, program, profile, flags) }

	var outputs [][]byte
	for _, order := range []string{"none", "reverse", "ext-tsp"} {
		output := harness.ReadFile(t, with("-reorder-blocks="+order).Main())
		if slices.ContainsFunc(outputs, func(other []byte) bool { return bytes.Equal(other, output) }) {
			t.Errorf("-reorder-blocks=%s repeats another order", order)
		}
		outputs = append(outputs, output)
	}
	for flags, want := range map[string]bool{"-reorder-blocks=ext-tsp": false, "-reorder-blocks=ext-tsp -split-functions": true} {
		split := slices.ContainsFunc(harness.ReadELF(t, with(flags).Main()).Symtab, isColdFragmentOf("hot_0"))
		if split != want {
			t.Errorf("%s: hot_0 split is %v", flags, split)
		}
	}
	if moved(t, program, with("-lite=1"), "never_0") || !moved(t, program, with("-lite=0"), "never_0") {
		t.Error("want never_0 moved by -lite=0 and not by -lite=1")
	}
}

func isColdFragmentOf(name string) func(elf.Symbol) bool {
	return func(symbol elf.Symbol) bool { return strings.HasPrefix(symbol.Name, name+".cold") }
}

func TestSkipFuncs(t *testing.T) {
	t.Parallel()
	program := build(t, "hot_and_cold.c", "gcc -O1 bfd pie")
	profile := boltProfile(t, program)
	const patterns = "hot_[01],main,hot" // the last matches no whole name
	for form, rewritten := range map[string]harness.Program{
		"shuffle":   shuffled(t, program, 1, "--skip-funcs", patterns),
		"llvm-bolt": boltForm(t, program, profile, "-reorder-blocks=ext-tsp -skip-funcs="+patterns),
		"optimize": program.Derive(t, func(in, out string) {
			gobolt.Optimize(t, in, out, "--data", profile, "--skip-funcs", patterns)
		}),
	} {
		rewritten.Expect(t, program.Output(t), form)
		for name, want := range map[string]bool{"hot_0": false, "hot_1": false, "main": false, "hot_2": true, "hot_3": true} {
			if got := moved(t, program, rewritten, name); got != want {
				t.Errorf("%s: %s moved is %v", form, name, got)
			}
		}
	}
}
