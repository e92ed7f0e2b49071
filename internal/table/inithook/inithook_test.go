package inithook_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/elftest"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/isa/x86"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/inithook"
)

// build gives p the functions that the tests name, a variable, and any text that it has already.
func build(t *testing.T, p elftest.Program) *elftest.File {
	for _, name := range []string{"_init", "first", "second", "other"} {
		p.Text = elftest.Seq(p.Text, elftest.Func(name, elftest.Ret()))
	}
	if !p.Library {
		p.Text = elftest.Seq(p.Text, elftest.Func("_start", elftest.Exit()))
	}
	p.Data = elftest.Object("variable", elftest.Word(1))
	return p.Build(t)
}

func constructors() []string { return []string{"first", "second"} }

func TestFindTakesTheFirstHookThatRuns(t *testing.T) {
	oldStartUp := elftest.Func("__libc_csu_init", elftest.Ret())
	for name, c := range map[string]struct {
		file        elftest.Program
		first, want inithook.Kind
		target      string
	}{
		"program":             {elftest.Program{PIE: true, Init: "_init"}, inithook.EntryPoint, inithook.EntryPoint, "_start"},
		"program from init":   {elftest.Program{PIE: true, Init: "_init", InitArray: constructors()}, inithook.Init, inithook.Init, "_init"},
		"program from array":  {elftest.Program{Init: "_init", InitArray: constructors()}, inithook.InitArray, inithook.InitArray, "first"},
		"static program":      {elftest.Program{}, inithook.InitArray, inithook.EntryPoint, "_start"},
		"old glibc's program": {elftest.Program{Text: oldStartUp, Init: "_init", InitArray: constructors()}, inithook.Init, inithook.InitArray, "first"},
		"library":             {elftest.Program{Library: true, Init: "_init", InitArray: constructors()}, inithook.EntryPoint, inithook.Init, "_init"},
		"library, no init":    {elftest.Program{Library: true, InitArray: constructors()}, inithook.EntryPoint, inithook.InitArray, "first"},
	} {
		t.Run(name, func(t *testing.T) {
			f := build(t, c.file)
			hook, err := inithook.Find(f.File, x86.Arch{}, c.first)
			if err != nil || hook.Kind != c.want || hook.Target != f.Addr(c.target) {
				t.Errorf("found %+v, %v; want the %v at %s", hook, err, c.want, c.target)
			}
			if inithook.IsProgram(f.File) == c.file.Library || inithook.OfLoader(f.File) != nil {
				t.Error("the file is taken for another kind")
			}
		})
	}
}

func TestFindNamesACure(t *testing.T) {
	for _, c := range []struct {
		file  elftest.Program
		first inithook.Kind
		want  string
	}{
		{elftest.Program{PIE: true}, inithook.Init, "neither DT_INIT nor DT_INIT_ARRAY to hook; choose the hook entry_point"},
		{elftest.Program{PIE: true, Init: "_init"}, inithook.InitArray, "no DT_INIT_ARRAY to hook; choose the hook entry_point"},
		{elftest.Program{Library: true, Init: "_init"}, inithook.InitArray, "choose the hook init"},
		{elftest.Program{Library: true}, inithook.EntryPoint, "give it a constructor"},
		{elftest.Program{Library: true, InitArray: []string{}}, inithook.EntryPoint, "no whole slot"},
		{elftest.Program{Library: true, InitArray: []string{"variable", "first"}}, inithook.EntryPoint, "put a constructor of this file first"},
		{elftest.Program{}, inithook.InitArray + 1, "no start-up hook 3"},
	} {
		if _, err := inithook.Find(build(t, c.file).File, x86.Arch{}, c.first); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func TestSlotsAreReadAsTheLoaderReadsThem(t *testing.T) {
	for want, p := range map[inithook.Source]elftest.Program{
		inithook.Word:     {},
		inithook.Static:   {Relocs: true},
		inithook.Relative: {Relocs: true, PIE: true},
	} {
		p.InitArray = constructors()
		f := build(t, p)
		slots, err := inithook.InitArraySlots(f.File, x86.Arch{})
		if err != nil || len(slots) != len(p.InitArray) {
			t.Fatalf("%s: %d slots, %v", want, len(slots), err)
		}
		for i, slot := range slots {
			if slot.At != f.Addr(".init_array")+addr.In(8*i) || slot.Source != want || slot.Target != f.Addr(p.InitArray[i]) || slot.Err != nil {
				t.Errorf("slot %d is %+v, want %s by its %s", i, slot, p.InitArray[i], want)
			}
		}
	}
}

// install returns the file as it is once its hook of a kind leads to a function.
func install(t *testing.T, f *input.File, kind inithook.Kind, to addr.In) (*input.File, addr.Out) {
	t.Helper()
	hook, err := inithook.Find(f, x86.Arch{}, kind)
	if err != nil {
		t.Fatal(err)
	}
	image, err := output.New(f, x86.Arch{}.PageSize())
	if err != nil {
		t.Fatal(err)
	}
	defer image.Close()
	hook.Install(&table.Output{Image: image, Program: &program.Program{Arch: x86.Arch{}}}, to.Unmoved())
	patched, err := input.Parse(slices.Concat(image.Draft, f.Data[len(image.Draft):]))
	if err != nil {
		t.Fatal(err)
	}
	return patched, image.Entry
}

func TestInstallChangesOnlyItsHook(t *testing.T) {
	for _, pie := range []bool{false, true} {
		for _, kind := range []inithook.Kind{inithook.EntryPoint, inithook.Init, inithook.InitArray} {
			f := build(t, elftest.Program{PIE: pie, Init: "_init", InitArray: constructors()})
			patched, entry := install(t, f.File, kind, f.Addr("other"))
			slots, err := inithook.InitArraySlots(patched, x86.Arch{})
			if err != nil {
				t.Fatal(err)
			}
			got := []addr.In{addr.In(entry), addr.In(patched.DynamicEntry(elf.DT_INIT).Value), slots[0].Target, slots[1].Target}
			want := []addr.In{f.Addr("_start"), f.Addr("_init"), f.Addr("first"), f.Addr("second")}
			want[kind] = f.Addr("other")
			if !slices.Equal(got, want) {
				t.Errorf("PIE %t, hook %v: start-up runs %v, want %v", pie, kind, got, want)
			}
		}
	}
}

// The loader would resolve a symbol anew, and so overwrite the hook.
func TestInstallMakesASymbolicSlotRelative(t *testing.T) {
	f := build(t, elftest.Program{Library: true, InitArray: constructors(), Imports: []string{"exported"}})
	data := bytes.Clone(f.Data)
	put := func(section string, offset addr.Offset, value any) {
		if _, err := binary.Encode(data[f.Section(section).Offset+offset:], binary.LittleEndian, value); err != nil {
			t.Fatal(err)
		}
	}
	put(".rela.dyn", 0, elf.Rela64{Off: uint64(f.Addr(".init_array")), Info: elf.R_INFO(1, uint32(elf.R_X86_64_64))})
	library, err := input.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := inithook.Find(library, x86.Arch{}, inithook.InitArray); err == nil || !strings.Contains(err.Error(), `"exported" is no function of this file`) {
		t.Errorf("a constructor of another file: %v", err)
	}

	symbol := f.Dynsyms.All[1]
	symbol.Shndx = uint16(f.Section(".text").Index)
	symbol.Value = f.Addr("first")
	put(".dynsym", input.SymbolSize, symbol)
	library, err = input.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	patched, _ := install(t, library, inithook.InitArray, f.Addr("other"))
	slots, err := inithook.InitArraySlots(patched, x86.Arch{})
	if err != nil || slots[0].Source != inithook.Relative || slots[0].Target != f.Addr("other") || slots[1].Target != f.Addr("second") {
		t.Errorf("the slots are %+v, %v", slots, err)
	}
}
