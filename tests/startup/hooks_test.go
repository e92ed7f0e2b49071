package startup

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

// hooked is a build of testdata/hooks: the file to instrument, and the program that runs it.
type hooked struct{ file, program string }

func buildHooked(t *testing.T, linker, slot, flags string) hooked {
	t.Helper()
	dir, args := t.TempDir(), append(strings.Fields(flags), "testdata/hooks/part.c")
	if slot != "" {
		args = append(args, `-DSLOT="`+slot+`"`)
	}
	program := filepath.Join(dir, "main")
	if !slices.Contains(args, "-shared") {
		return hooked{harness.LinkC(t, program, linker, append(args, "testdata/hooks/main.c")...), program}
	}
	library := harness.LinkC(t, filepath.Join(dir, "libpart.so"), linker, append(args, "-fPIC", "-nostdlib")...)
	return hooked{library, harness.LinkC(t, program, "bfd", "testdata/hooks/main.c", "-L"+dir, "-lpart", "-Wl,-rpath,$ORIGIN,--allow-shlib-undefined")}
}

// check instruments the file in place, and expects that hook to be taken, that output, and exact counts.
func (h hooked) check(t *testing.T, asked, taken, want string) {
	t.Helper()
	summary := gobolt.Must(t, "instrument", h.file, "-o", h.file, "--runtime-lib-init-hook", asked).Stderr
	if !strings.Contains(summary, " "+taken+"\n") || !strings.Contains(summary, harness.ProfileOf(h.file)) {
		t.Errorf("the summary should name the hook %s and the profile:\n%s", taken, summary)
	}
	if got := harness.Must(t, h.program, "an", "argument"); got.Stdout != want+"\n" || got.Stderr != "" {
		t.Errorf("printed %q and %q, want %s", got.Stdout, got.Stderr, want)
	}
	if got := gobolt.Counts(t, harness.ProfileOf(h.file)).Entries("work"); got != 10 {
		t.Errorf("work was entered %d times, want 10", got)
	}
}

func forLinkers(t *testing.T, name string, check func(t *testing.T, linker string)) {
	for _, linker := range []string{"bfd", "lld", "mold"} {
		t.Run(name+"/"+linker, func(t *testing.T) {
			t.Parallel()
			check(t, linker)
		})
	}
}

func TestHookSearch(t *testing.T) {
	t.Parallel()
	const withInit = " -Wl,-init,on_init"
	for _, c := range []struct{ name, flags, asked, taken, want string }{
		{"pie", "-pie" + withInit, "entry_point", "entry_point", "1211"},
		{"pie_init", "-pie" + withInit, "init", "init", "1211"},
		{"pie_array", "-pie" + withInit, "init_array", "init_array", "1211"},
		{"nopie", "-no-pie" + withInit, "entry_point", "entry_point", "1211"},
		{"nopie_init", "-no-pie" + withInit, "init", "init", "1211"},
		{"static", "-static", "init", "entry_point", "1201"},
		{"static_pie", "-static-pie", "init", "entry_point", "1201"},
		{"library", "-shared" + withInit, "entry_point", "init", "1211"},
		{"library_array", "-shared" + withInit, "init_array", "init_array", "1211"},
		{"library_without_init", "-shared", "entry_point", "init_array", "1201"},
	} {
		forLinkers(t, c.name, func(t *testing.T, linker string) {
			buildHooked(t, linker, "first", c.flags).check(t, c.asked, c.taken, c.want)
		})
	}
}

func TestHookOfRunnableLibrary(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]string{"soname": "-Wl,-soname,libpart.so", "nameless": ""} {
		t.Run(name, func(t *testing.T) {
			h := buildHooked(t, "bfd", "first", "-shared -DRUNNABLE -Wl,-e,run_alone,-init,on_init "+flags)
			h.check(t, "entry_point", "init", "1211")
			if got := harness.Try(t, h.file); got.Exit != 42 {
				t.Errorf("run by itself: %v, want status 42", got)
			}
		})
	}
}

func dynamicValue(t *testing.T, file harness.ELF, tag elf.DynTag) uint64 {
	t.Helper()
	values, err := file.DynValue(tag)
	if err != nil {
		t.Fatal(err)
	}
	return append(values, 0)[0]
}

// slotRelocation returns the dynamic or the static relocation of slot 0, or the zero value.
func slotRelocation(t *testing.T, file harness.ELF, dynamic bool) elf.Rela64 {
	t.Helper()
	slot := dynamicValue(t, file, elf.DT_INIT_ARRAY)
	for _, section := range file.Sections {
		if section.Type == elf.SHT_RELA && (section.Flags&elf.SHF_ALLOC != 0) == dynamic {
			for _, r := range harness.ReadRelocations(t, section) {
				if r.Off == slot {
					return r
				}
			}
		}
	}
	return elf.Rela64{}
}

// replaceRecord overwrites the one place in a file that holds the record old.
func replaceRecord[T elf.Rela64 | elf.Dyn64](t *testing.T, path string, old, now T) {
	t.Helper()
	from, _ := binary.Append(nil, binary.LittleEndian, old)
	to, _ := binary.Append(nil, binary.LittleEndian, now)
	data := harness.ReadFile(t, path)
	if n := bytes.Count(data, from); n != 1 {
		t.Fatalf("%s holds %+v %d times", path, old, n)
	}
	harness.WriteFile(t, path, bytes.Replace(data, from, to, 1))
}

func TestHookInEachFormOfSlot(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, slot, flags string
		dynamic           elf.R_X86_64
	}{
		{"relative", "first", "-shared", elf.R_X86_64_RELATIVE},
		{"packed", "first", "-shared -Wl,-z,pack-relative-relocs", elf.R_X86_64_NONE},
		{"symbolic", "exported", "-shared", elf.R_X86_64_64},
		{"addend", "padded+2", "-shared", elf.R_X86_64_64},
		{"static", "first", "-no-pie", elf.R_X86_64_NONE},
		{"word", "first", "-no-pie", elf.R_X86_64_NONE},
	} {
		forLinkers(t, c.name, func(t *testing.T, linker string) {
			h := buildHooked(t, linker, c.slot, c.flags)
			before := harness.ReadELF(t, h.file)
			if got := elf.R_X86_64(elf.R_TYPE64(slotRelocation(t, before, true).Info)); got != c.dynamic {
				t.Fatalf("the linker gave slot 0 %v, want %v", got, c.dynamic)
			}
			if r := slotRelocation(t, before, false); c.name == "word" {
				replaceRecord(t, h.file, r, elf.Rela64{Off: r.Off})
			}
			h.check(t, "init_array", "init_array", "1201")
			checkHookedSlot(t, before, harness.ReadELF(t, h.file), c.name != "word")
		})
	}
}

func checkHookedSlot(t *testing.T, before, after harness.ELF, hasStatic bool) {
	t.Helper()
	word := binary.LittleEndian.Uint64(after.At(t, dynamicValue(t, after, elf.DT_INIT_ARRAY), 8))
	if slices.ContainsFunc(before.Progs, func(p *elf.Prog) bool { return word-p.Vaddr < p.Memsz }) {
		t.Errorf("slot 0 holds %#x, which is not new code", word)
	}
	if r := slotRelocation(t, after, false); hasStatic {
		if symbol := elf.R_SYM64(r.Info); symbol == 0 || after.Symtab[symbol-1].Value+uint64(r.Addend) != word {
			t.Errorf("the static relocation %+v does not give %#x", r, word)
		}
	}
	if slotRelocation(t, before, true).Info == 0 {
		return
	}
	const relative = uint64(elf.R_X86_64_RELATIVE)
	if r := slotRelocation(t, after, true); r.Info != relative || uint64(r.Addend) != word {
		t.Errorf("the dynamic relocation %+v is not a relative one to %#x", r, word)
	}
	relocations := harness.ReadRelocations(t, after.Section(".rela.dyn"))
	if count := dynamicValue(t, after, elf.DT_RELACOUNT); count != 0 {
		for i, r := range relocations {
			if (r.Info == relative) != (uint64(i) < count) {
				t.Errorf("DT_RELACOUNT is %d, but relocation %d is %+v", count, i, r)
			}
		}
	}
}

func TestHookErrors(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, slot, want string
		tag              elf.DynTag // if not 0, it is set to value
		value            uint64
	}{
		{name: "none", want: "neither DT_INIT nor DT_INIT_ARRAY"},
		{name: "short", slot: "first", want: "no whole slot", tag: elf.DT_INIT_ARRAYSZ, value: 4},
		{name: "astray", slot: "first", want: "lies in no section", tag: elf.DT_INIT_ARRAY, value: 1 << 30},
		{name: "nameless", slot: "local_ifunc", want: "has no symbol"},
		{name: "imported", slot: "getpid", want: `"getpid" is no function of this file`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			in := buildHooked(t, "bfd", c.slot, "-shared").file
			if c.tag != 0 {
				old := dynamicValue(t, harness.ReadELF(t, in), c.tag)
				replaceRecord(t, in, elf.Dyn64{Tag: int64(c.tag), Val: old}, elf.Dyn64{Tag: int64(c.tag), Val: c.value})
			}
			got := gobolt.Try(t, "instrument", in, "-o", in+".inst")
			if got.Exit != 1 || !strings.Contains(got.Stderr, c.want) || !strings.Contains(got.Stderr, in) || strings.Count(got.Stderr, "\n") != 1 {
				t.Errorf("got %v, want one line with the file and %q", got, c.want)
			}
			if _, err := os.Stat(in + ".inst"); err == nil {
				t.Error("an output was written")
			}
		})
	}
}

func TestHookedByBoltCommandForm(t *testing.T) {
	t.Parallel()
	in := buildHooked(t, "bfd", "first", "-pie").file
	out, profile := in+".inst", in+".fdata"
	for _, taken := range []string{in, out} {
		if got := gobolt.Try(t, in, "-o", out, "-instrument", "-instrumentation-file="+taken); got.Exit != 2 {
			t.Errorf("counting into %s: %v, want status 2", taken, got)
		}
	}
	gobolt.Must(t, in, "-o", out, "-instrument", "-instrumentation-file="+profile)
	harness.Must(t, out)
	if got := gobolt.Counts(t, profile).Entries("work"); got != 10 {
		t.Errorf("work was entered %d times, want 10", got)
	}
}
