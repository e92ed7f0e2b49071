package profiles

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

func TestProfileImprovesTheLayout(t *testing.T) {
	t.Parallel()
	harness.ForVariants(t, "hot_and_cold.c", "gcc|clang -O1 bfd pie|nopie|shared", func(t *testing.T, program harness.Program) {
		profile := harness.BoltProfile(t, program)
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
		if !harness.Moved(t, program, optimized, "hot_0") || harness.Moved(t, program, optimized, "never_0") {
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
	program := harness.BuildSample(t, "hot_and_cold.c", "gcc -O1 bfd pie")
	profile := filepath.Join(t.TempDir(), "calls.fdata")
	if err := os.WriteFile(profile, []byte("0 [unknown] 0 1 hot_0 0 0 1000\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	optimized := program.Derive(t, func(in, out string) { gobolt.Optimize(t, in, out, "--data", profile) })
	optimized.Expect(t, program.Output(t), "optimized")
	if split := slices.ContainsFunc(harness.ReadELF(t, optimized.Main()).Symtab, isColdFragmentOf("hot_0")); split || !harness.Moved(t, program, optimized, "hot_0") {
		t.Errorf("want hot_0 moved whole; split is %v", split)
	}
}

func TestCallsThatRanSkipThePLT(t *testing.T) {
	t.Parallel()
	harness.ForVariants(t, "hot_and_cold.c", "gcc -O1 bfd|lld pie|nopie -Wl,-z,lazy", func(t *testing.T, program harness.Program) {
		profile := harness.BoltProfile(t, program)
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
		want, profile := program.Output(t), harness.BoltProfile(t, program)
		optimized := program.Derive(t, func(in, out string) { gobolt.Optimize(t, in, out, "--data", profile) })
		optimized.Expect(t, want, "optimized")
		if !harness.Moved(t, program, optimized, "main") {
			t.Error("main did not move")
		}
		harness.CheckReadelf(t, program, optimized)
		for _, strip := range harness.Strippers(program.Toolchain) {
			harness.CheckStripped(t, strip, program, optimized, want)
		}
		gobolt.Shuffled(t, optimized, 1).Expect(t, want, "optimized and then shuffled")
	}
	harness.ForVariants(t, "switches.c", "gcc|clang -O2 bfd pie|nopie", check)
	harness.ForVariants(t, "exceptions.cc", "gcc|clang -O2 lld pie|nopie", check)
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
		want, profile := program.Output(t), harness.BoltProfile(t, program)
		for _, line := range lines {
			t.Run(line, func(t *testing.T) {
				rewritten := boltForm(t, program, profile, line)
				rewritten.Expect(t, want, "rewritten")
				if !harness.Moved(t, program, rewritten, "main") {
					t.Error("main did not move")
				}
			})
		}
	}
	harness.ForVariants(t, "exceptions.cc", "gcc|clang -O2 bfd pie", check)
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
	program := harness.BuildSample(t, "hot_and_cold.c", "gcc -O1 bfd pie")
	profile := harness.BoltProfile(t, program)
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
	if harness.Moved(t, program, with("-lite=1"), "never_0") || !harness.Moved(t, program, with("-lite=0"), "never_0") {
		t.Error("want never_0 moved by -lite=0 and not by -lite=1")
	}
}

func isColdFragmentOf(name string) func(elf.Symbol) bool {
	return func(symbol elf.Symbol) bool { return strings.HasPrefix(symbol.Name, name+".cold") }
}

func TestSkipFuncs(t *testing.T) {
	t.Parallel()
	program := harness.BuildSample(t, "hot_and_cold.c", "gcc -O1 bfd pie")
	profile := harness.BoltProfile(t, program)
	const patterns = "hot_[01],main,hot" // the last matches no whole name
	for form, rewritten := range map[string]harness.Program{
		"shuffle":   gobolt.Shuffled(t, program, 1, "--skip-funcs", patterns),
		"llvm-bolt": boltForm(t, program, profile, "-reorder-blocks=ext-tsp -skip-funcs="+patterns),
		"optimize": program.Derive(t, func(in, out string) {
			gobolt.Optimize(t, in, out, "--data", profile, "--skip-funcs", patterns)
		}),
	} {
		rewritten.Expect(t, program.Output(t), form)
		for name, want := range map[string]bool{"hot_0": false, "hot_1": false, "main": false, "hot_2": true, "hot_3": true} {
			if got := harness.Moved(t, program, rewritten, name); got != want {
				t.Errorf("%s: %s moved is %v", form, name, got)
			}
		}
	}
}
