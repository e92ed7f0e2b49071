package debuginfo

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// A debugForm is one way to give a program debug information.
type debugForm struct {
	name, source, variant string
	// second is the command that compiles settle.c, if not the variant's.
	second string
	// finish changes the linked file.
	finish func(t *testing.T, path string)
	// sections must be in the input, or the form tests nothing, and in the output.
	sections string
}

func debugForms() []debugForm {
	const (
		noEH = " -fno-asynchronous-unwind-tables -fno-unwind-tables"
		gc   = " -ffunction-sections -Wl,--gc-sections"
	)
	return []debugForm{
		{name: "gcc 4 O0", variant: "gcc -O0 bfd nopie -gdwarf-4"},
		{name: "gcc 4 O2", variant: "gcc -O2 gold pie -gdwarf-4 -Wl,--gdb-index", sections: ".debug_loc .debug_ranges .gdb_index"},
		{name: "gcc 5 O2", variant: "gcc -O2 bfd pie -gdwarf-5", sections: ".debug_loclists .debug_rnglists .debug_aranges"},
		{name: "gcc 5 64-bit", variant: "gcc -O2 bfd pie -gdwarf-5 -gdwarf64"},
		{name: "gcc 5 zlib", variant: "gcc -O2 bfd shared -gdwarf-5 -gz=zlib"},
		{name: "gcc 5 gc", variant: "gcc -O2 bfd pie -gdwarf-5" + gc},
		{name: "gcc 5 gdb_index", variant: "gcc -O2 lld pie -gdwarf-5 -ggnu-pubnames -Wl,--gdb-index", sections: ".gdb_index"},
		{name: "gcc 5 debug_frame", variant: "gcc -O2 bfd pie -gdwarf-5" + noEH, sections: ".debug_frame"},
		{name: "gcc 5 dwo", variant: "gcc -O2 bfd pie -gdwarf-5 -gsplit-dwarf", sections: ".debug_addr"},
		{name: "gcc 4 dwp", variant: "gcc -O2 bfd pie -gdwarf-4 -gsplit-dwarf", finish: packWith("dwp"), sections: ".debug_addr"},
		{name: "gcc 5 C++", source: "unwinding.cc", variant: "gcc -O0 bfd pie -gdwarf-5"},
		{name: "clang 5 O0", variant: "clang -O0 lld pie -gdwarf-5", sections: ".debug_addr"},
		{name: "clang 5 O2", variant: "clang -O2 lld pie -gdwarf-5 -gpubnames", sections: ".debug_loclists .debug_names"},
		{name: "clang 5 64-bit", variant: "clang -O0 lld pie -gdwarf-5 -gdwarf64"},
		{name: "clang 5 64-bit optimized", variant: "clang -O2 lld pie -gdwarf-5 -gdwarf64"},
		{name: "clang 4 64-bit", variant: "clang -O2 lld nopie -gdwarf-4 -gdwarf64"},
		{name: "clang 5 zstd", variant: "clang -O2 lld pie -gdwarf-5 -Wl,--compress-debug-sections=zstd"},
		{name: "clang 4 gc debug_frame", variant: "clang -O2 lld pie -gdwarf-4" + gc + noEH, sections: ".debug_frame"},
		{name: "clang 5 dwo", variant: "clang -O0 lld pie -gdwarf-5 -gsplit-dwarf", sections: ".debug_addr"},
		{name: "clang 4 dwp", variant: "clang -O2 lld pie -gdwarf-4 -gsplit-dwarf", finish: packWith("llvm-dwp-19"), sections: ".debug_addr"},
		{name: "clang 4 C++", source: "unwinding.cc", variant: "clang -O2 mold pie -gdwarf-4 -fdebug-types-section", sections: ".debug_types"},
		{name: "mixed", variant: "clang -O2 bfd pie -gdwarf-5", second: "gcc -O2 -gdwarf-4", sections: ".debug_loc .debug_loclists"},
		{name: "rustc O0", source: "tally.rs", variant: "rustc -O0 lld pie -g"},
		{name: "rustc O2", source: "tally.rs", variant: "rustc -O2 bfd pie -g"},
	}
}

// packWith moves a program's .dwo files into a .dwp file.
func packWith(tool string) func(*testing.T, string) {
	return func(t *testing.T, path string) {
		parts, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*.dwo"))
		harness.Must(t, slices.Concat([]string{tool, "-o", path + ".dwp"}, parts)...)
		for _, part := range parts {
			if err := os.Remove(part); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// build returns the program and its sources.
func (f debugForm) build(t *testing.T) (harness.Program, []string) {
	t.Helper()
	const dir = "testdata/dwarf/"
	sources := []string{dir + f.source}
	var more []string
	if f.source == "" {
		sources = []string{dir + "ledger.c", dir + "settle.c"}
		more = sources[1:]
	}
	if f.second != "" {
		more = []string{filepath.Join(t.TempDir(), "settle.o")}
		harness.Must(t, append(strings.Fields(f.second), "-c", sources[1], "-o", more[0])...)
	}
	sample := harness.Sample{Path: sources[0], Flags: more}
	program := harness.Native().Build(t, sample, harness.Variants(t, f.variant)[0], harness.KeepRelocations)
	if f.finish != nil {
		f.finish(t, program.Main())
	}
	f.checkSections(t, program)
	return program, sources
}

func (f debugForm) checkSections(t *testing.T, program harness.Program) {
	t.Helper()
	file := harness.ReadELF(t, program.Main())
	for _, name := range append(strings.Fields(f.sections), ".debug_info", ".debug_line") {
		if file.Section(name) == nil {
			t.Fatalf("%s has no %s", program.Main(), name)
		}
	}
}

func TestDWARFForms(t *testing.T) {
	t.Parallel()
	for i, form := range debugForms() {
		t.Run(form.name, func(t *testing.T) {
			t.Parallel()
			original, sources := form.build(t)
			rewritten := gobolt.Shuffled(t, original, 1+i)
			form.checkSections(t, rewritten)
			observe(t, original, sources).expectOf(t, rewritten)
			compareSymbolized(t, original.Main(), rewritten.Main())
		})
	}
}

// gdb 13 crashes on the original of this form, so only LLVM's tools judge it.
func TestDWARF5Package(t *testing.T) {
	t.Parallel()
	original, _ := debugForm{variant: "clang -O2 lld pie -gdwarf-5 -gsplit-dwarf", finish: packWith("llvm-dwp-19")}.build(t)
	rewritten := gobolt.Shuffled(t, original, 1)
	expectNoNewFindings(t, verifyDWARF(t, original.Main()), rewritten.Main())
	compareSymbolized(t, original.Main(), rewritten.Main())
}

func TestDWARFThroughOtherRewrites(t *testing.T) {
	t.Parallel()
	for _, variant := range []string{"gcc -O2 bfd pie -gdwarf-4", "clang -O2 lld pie -gdwarf-5", "gcc -O2 bfd pie -gdwarf-5 -gsplit-dwarf"} {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			original, sources := debugForm{variant: variant}.build(t)
			want := observe(t, original, sources)
			t.Run("twice", func(t *testing.T) {
				twice := gobolt.Shuffled(t, gobolt.Shuffled(t, original, 1), 2)
				want.expectOf(t, twice)
				compareSymbolized(t, original.Main(), twice.Main())
			})
			counting := gobolt.Instrumented(t, original)
			counting.Output(t)
			t.Run("instrumented", func(t *testing.T) { want.expectOf(t, counting) })
			t.Run("optimized", func(t *testing.T) {
				optimized := original.Derive(t, func(in, out string) {
					gobolt.Optimize(t, in, out, "--data", harness.ProfileOf(counting.Main()), "-update-debug-sections")
				})
				want.expectOf(t, optimized)
				compareSymbolized(t, original.Main(), optimized.Main())
			})
		})
	}
}

func TestDWARFIsStrippedOnRequest(t *testing.T) {
	t.Parallel()
	original, _ := debugForm{variant: "gcc -O2 gold pie -g -Wl,--gdb-index", sections: ".gdb_index"}.build(t)
	stripped := gobolt.Shuffled(t, original, 1, "--strip-debug")
	stripped.Expect(t, original.Output(t), "with --strip-debug")
	for _, section := range harness.ReadELF(t, stripped.Main()).Sections {
		if strings.Contains(section.Name, ".debug_") || section.Name == ".gdb_index" {
			t.Errorf("%s is still there", section.Name)
		}
	}
}

func TestDWARFOfEveryInstruction(t *testing.T) {
	t.Parallel()
	original := harness.BuildSample(t, "panics.rs", "rustc -O2 bfd pie -g")
	var size uint64
	for _, section := range harness.ReadELF(t, original.Main()).Sections {
		if section.Type == elf.SHT_PROGBITS && strings.HasPrefix(section.Name, ".debug_") {
			size += section.Size
		}
	}
	if size < 5<<20 {
		t.Fatalf("only %d bytes of DWARF", size)
	}
	walk := compareSymbolized(t, original.Main(), gobolt.Shuffled(t, original, 1).Main())
	missed := walk.unpaired()
	t.Logf("%d bytes of DWARF; %d instructions compared, %d not reached", size, len(walk.origins), len(missed))
	if len(missed) > 0 {
		t.Errorf("the walk did not reach %d instructions: %#x", len(missed), missed[:min(len(missed), 10)])
	}
}

func TestSplitDWARFSurvivesARewriteInPlace(t *testing.T) {
	t.Parallel()
	for name, form := range map[string]debugForm{
		"package": {variant: "gcc -O2 bfd pie -gdwarf-4 -gsplit-dwarf", finish: packWith("dwp")},
		"a unit has the folder's name": {variant: "gcc -O2 bfd pie -gdwarf-5 -gsplit-dwarf",
			finish: func(t *testing.T, path string) { harness.WriteFile(t, path+".dwo", []byte("a unit")) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program, sources := form.build(t)
			twin, _ := form.build(t)
			want := observe(t, twin, sources)
			for seed := range 2 {
				if result := gobolt.Shuffle(t, program.Main(), program.Main(), seed); len(result.Warnings) > 0 || result.Functions.Moved == 0 {
					t.Errorf("%+v", result)
				}
			}
			want.expectOf(t, program)
		})
	}
}

func TestAArch64DWARF(t *testing.T) {
	t.Parallel()
	for i, variant := range []string{"gcc -O2 bfd pie -gdwarf-5 -mbranch-protection=standard", "gcc -O0 bfd nopie -gdwarf-4", "clang -O2 lld pie -gdwarf-5"} {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			sources := []string{"testdata/dwarf/ledger.c", "testdata/dwarf/settle.c"}
			original := harness.AArch64().Build(t, harness.Sample{Path: sources[0], Flags: sources[1:]}, harness.Variants(t, variant)[0], harness.KeepRelocations)
			// Under qemu, gdb gets past a signed return address only if the random signature happens to be 0.
			emulator := slices.Clone(original.Toolchain.Emulator)
			emulator[slices.Index(emulator, "-cpu")+1] = "cortex-a72"
			original.Toolchain.Emulator = emulator
			observe(t, original, sources).expectOf(t, gobolt.Shuffled(t, original, 1+i))
		})
	}
}
