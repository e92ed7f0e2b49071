package forms

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func buildForm(t *testing.T, tc harness.Toolchain, source, variant string, linkFlags ...string) harness.Program {
	t.Helper()
	return tc.Build(t, harness.ReadSample(t, filepath.Join("testdata", source)), harness.Variants(t, variant)[0], linkFlags...)
}

// withAndWithoutRelocations runs check in parallel with each of the two ways to link.
func withAndWithoutRelocations(t *testing.T, name string, check func(t *testing.T, linkFlags ...string)) {
	for suffix, linkFlags := range map[string][]string{"relocations": {harness.KeepRelocations}, "none": nil} {
		t.Run(name+"/"+suffix, func(t *testing.T) {
			t.Parallel()
			check(t, linkFlags...)
		})
	}
}

// rawFile is an ELF file whose bytes a test changes.
type rawFile struct {
	*elf.File
	data []byte
}

// altered returns the program with its main file changed.
func altered(t *testing.T, program harness.Program, change func(rawFile)) harness.Program {
	t.Helper()
	return program.Derive(t, func(in, out string) {
		data := harness.ReadFile(t, in)
		file, err := elf.NewFile(bytes.NewReader(bytes.Clone(data)))
		if err != nil {
			t.Fatal(err)
		}
		if in == program.Main() {
			change(rawFile{file, data})
		}
		harness.WriteFile(t, out, data)
	})
}

// section returns the bytes of a section.
func (f rawFile) section(name string) []byte {
	s := f.Section(name)
	return f.data[s.Offset:][:s.Size]
}

// at returns the bytes from an address to the end of its section.
func (f rawFile) at(address uint64) []byte {
	i := slices.IndexFunc(f.Sections, func(s *elf.Section) bool { return s.Flags&elf.SHF_ALLOC != 0 && address-s.Addr < s.Size })
	s := f.Sections[i]
	return f.data[s.Offset:][address-s.Addr : s.Size]
}

func (f rawFile) setSectionType(name string, to elf.SectionType) {
	const tableAt, headerSize, typeAt = 0x28, 64, 4
	table := f.data[binary.LittleEndian.Uint64(f.data[tableAt:]):]
	binary.LittleEndian.PutUint32(table[slices.Index(f.Sections, f.Section(name))*headerSize+typeAt:], uint32(to))
}

// addTag uses one of the spare entries that GNU ld leaves.
func (f rawFile) addTag(tag elf.DynTag, value uint64) {
	entry := f.section(".dynamic")
	for binary.LittleEndian.Uint64(entry) != 0 {
		entry = entry[16:]
	}
	binary.LittleEndian.PutUint64(entry, uint64(tag))
	binary.LittleEndian.PutUint64(entry[8:], value)
}

func expectFree(t *testing.T, path string, names ...string) {
	t.Helper()
	listing := gobolt.Must(t, "inspect", path, "--functions").Stdout
	for _, name := range names {
		if !slices.ContainsFunc(strings.Split(listing, "\n"), func(line string) bool {
			fields := strings.Fields(line)
			return len(fields) > 3 && fields[2] == "free" && fields[3] == name
		}) {
			t.Errorf("%s is not free:\n%s", name, listing)
		}
	}
}

func expectDifference(t *testing.T, original, rewritten harness.Program, want string) {
	t.Helper()
	got := gobolt.Try(t, "verify", original.Main(), rewritten.Main())
	if got.Exit != 1 || !strings.Contains(got.Stdout+got.Stderr, want) {
		t.Errorf("verify does not report %q: %v\n%s", want, got, got.Stdout)
	}
}

func TestRELRelocationsAreUpdated(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"pie", "shared"} {
		withAndWithoutRelocations(t, mode, func(t *testing.T, linkFlags ...string) {
			original := buildForm(t, harness.Native(), "pointers.c", "musl -O2 lld "+mode+" -fPIC -Wl,-z,rel,--no-relax", linkFlags...)
			before := harness.ReadELF(t, original.Main())
			before.Contents(t, ".rel.plt")
			expectFree(t, original.Main(), "local", "exported", "through_plt")
			once := gobolt.InEveryMode(t, original)[0]
			gobolt.Shuffled(t, once, 2).Expect(t, original.Output(t), "shuffled twice")
			gobolt.Instrumented(t, original, "--runtime-lib-init-hook=init_array").Expect(t, original.Output(t), "hooked in its constructors")

			after, table := harness.ReadELF(t, once.Main()), before.Symbol(t, "table").Value
			if got := binary.LittleEndian.Uint64(after.At(t, table, 8)); got != after.Symbol(t, "local").Value || got == before.Symbol(t, "local").Value {
				t.Errorf("the table holds %#x, which is not the function's new address", got)
			}
			stale := altered(t, once, func(f rawFile) { copy(f.at(table), before.At(t, table, 8)) })
			expectDifference(t, original, stale, "not its counterpart")
		})
	}
	withAndWithoutRelocations(t, "AArch64", func(t *testing.T, linkFlags ...string) {
		original := buildForm(t, harness.AArch64(), "self_relocating.c", "clang -O2 lld static-pie", linkFlags...)
		expectFree(t, original.Main(), "letter", "digit")
		once := gobolt.Shuffled(t, original, 1)
		once.Expect(t, original.Output(t), "shuffled")
		after := harness.ReadELF(t, once.Main())
		if got := binary.LittleEndian.Uint64(after.At(t, after.Symbol(t, "table").Value, 8)); got != after.Symbol(t, "letter").Value {
			t.Errorf("the table holds %#x, which is not the function's new address", got)
		}
	})
}

func TestUnreadRelocationsAreRefused(t *testing.T) {
	t.Parallel()
	plain := buildForm(t, harness.Native(), "pointers.c", "gcc -O2 bfd pie")
	withTag := func(tag elf.DynTag) harness.Program { return altered(t, plain, func(f rawFile) { f.addTag(tag, 0) }) }
	withType := func(to elf.SectionType) harness.Program {
		return altered(t, plain, func(f rawFile) { f.setSectionType(".rela.dyn", to) })
	}
	for want, program := range map[string]harness.Program{
		"DT_ANDROID_RELA":               buildForm(t, harness.Native(), "pointers.c", "clang -O2 lld pie -Wl,--pack-dyn-relocs=android"),
		"DT_ANDROID_RELR":               buildForm(t, harness.Native(), "pointers.c", "clang -O2 lld pie -Wl,--pack-dyn-relocs=relr,--use-android-relr-tags"),
		"DT_CREL":                       withTag(0x40000026),
		"DT_AARCH64_AUTH_RELR":          altered(t, buildForm(t, harness.AArch64(), "pointers.c", "gcc -O2 bfd pie"), func(f rawFile) { f.addTag(0x70000012, 0) }),
		"tag 0x60000321 is unknown":     withTag(0x60000321),
		"tag 0x70000040 is unknown":     withTag(0x70000040),
		"has the type 0x60000077":       withType(0x60000077),
		"DT_RELA names relocations":     withType(elf.SHT_PROGBITS),
		"describes the dynamic section": altered(t, plain, func(f rawFile) { f.setSectionType(".dynamic", elf.SHT_NULL) }),
		"not in a section .eh_frame":    plain.Derive(t, func(in, out string) { harness.Must(t, "objcopy", "--rename-section", ".eh_frame=.frames", in, out) }),
		"DT_SYMTAB names symbols":       altered(t, plain, func(f rawFile) { f.setSectionType(".dynsym", elf.SHT_PROGBITS) }),
	} {
		got := gobolt.Try(t, "optimize", program.Main(), "-o", program.Path("out"), "--shuffle", "1")
		if got.Exit != 1 || !strings.Contains(got.Stderr, want) {
			t.Errorf("no refusal that says %q: %v", want, got)
		}
	}
	frameless := plain.Derive(t, func(in, out string) { harness.Must(t, "objcopy", "-R", ".eh_frame", in, out) })
	gobolt.Shuffled(t, frameless, 1).Expect(t, plain.Output(t), "without unwind tables")
	gobolt.Shuffled(t, withTag(elf.DT_CHECKSUM), 1).Expect(t, plain.Output(t), "with a harmless tag")
}

func TestMarkedPLTPinsNothing(t *testing.T) {
	t.Parallel()
	plain := buildForm(t, harness.Native(), "pointers.c", "gcc -O2 bfd shared", harness.KeepRelocations)
	// Debian's ld is too old for -z mark-plt.
	marked := altered(t, plain, func(f rawFile) {
		plt, relocs := f.Section(".plt"), f.section(".rela.plt")
		for i := range uint64(len(relocs) / 24) {
			binary.LittleEndian.PutUint64(relocs[24*i+16:], plt.Addr+16*(i+1))
		}
		f.addTag(elf.DT_LOPROC, plt.Addr)
		f.addTag(elf.DT_LOPROC+1, plt.Size)
		f.addTag(elf.DT_LOPROC+3, 16)
	})
	expectFree(t, marked.Main(), "exported", "through_plt")
	gobolt.InEveryMode(t, marked)
}

func TestSymbolsAreFoundByAddress(t *testing.T) {
	t.Parallel()
	plain := buildForm(t, harness.Native(), "pointers.c", "gcc -O2 bfd shared", "-s")
	// One number names a section that moves to make room for headers, one data, and one nothing.
	for _, number := range []uint16{1, 20, 999} {
		stale := altered(t, plain, func(f rawFile) {
			for symbol := range slices.Chunk(f.section(".dynsym"), elf.Sym64Size) {
				if binary.LittleEndian.Uint16(symbol[6:]) != 0 {
					binary.LittleEndian.PutUint16(symbol[6:], number)
				}
			}
		})
		expectFree(t, stale.Main(), "exported", "through_plt")
		gobolt.Shuffled(t, stale, 1).Expect(t, plain.Output(t), "shuffled")
	}
}

func TestUnloadedSectionsPinNothing(t *testing.T) {
	t.Parallel()
	withAndWithoutRelocations(t, "clang", func(t *testing.T, linkFlags ...string) {
		original := buildForm(t, harness.Native(), "described.c", "clang -O1 bfd pie -fpseudo-probe-for-profiling", linkFlags...)
		expectFree(t, original.Main(), "first", "second", "main")
		var warnings string
		rewritten := original.Derive(t, func(in, out string) {
			warnings = gobolt.Must(t, "optimize", in, "-o", out, "--shuffle", "1", "--verify").Stderr
		})
		rewritten.Expect(t, original.Output(t), "shuffled")
		before, after := harness.ReadELF(t, original.Main()), harness.ReadELF(t, rewritten.Main())
		for _, name := range []string{".function_list", ".gnu.build.attributes", ".pseudo_probe"} {
			before.Contents(t, name)
			if after.Section(name) != nil || after.Section(".rela"+name) != nil || !strings.Contains(warnings, name) {
				t.Errorf("%s is not dropped with a warning:\n%s", name, warnings)
			}
		}
		if got := after.Contents(t, ".payload"); string(got) != "kept as it is" {
			t.Errorf(".payload holds %q", got)
		}
	})
}

func TestAArch64TrapsBetweenFunctionsArePadding(t *testing.T) {
	t.Parallel()
	script := filepath.Join(t.TempDir(), "fill.ld")
	// That is brk #1000, as newer versions of mold fill gaps.
	harness.WriteFile(t, script, []byte("SECTIONS { .text : { *(.text*) } =0x007d20d4 } INSERT AFTER .plt;"))
	original := buildForm(t, harness.AArch64(), "pointers.c", "gcc -O2 bfd pie -ffunction-sections -falign-functions=128", harness.KeepRelocations, "-T", script)
	expectFree(t, original.Main(), "local", "exported", "through_plt")
	gobolt.InEveryMode(t, original)
}
