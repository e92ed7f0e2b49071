package kernel

import (
	"bytes"
	"cmp"
	"debug/elf"
	"flag"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/table/kernel"
	"github.com/gobolt/gobolt/internal/table/kernel/stock"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

var linked = flag.String("linked", "", "a vmlinux `file` with relocations for TestRealKernelIsRecoveredAsLinked, in place of the lab kernel")

// TestRealKernelIsRecoveredAsLinked strips a kernel as its build does, and holds what is recovered against what the linker said.
func TestRealKernelIsRecoveredAsLinked(t *testing.T) {
	dir := realKernel(t)
	path, stripped := cmp.Or(*linked, filepath.Join(dir, "vmlinux-relocs")), filepath.Join(t.TempDir(), "stripped")
	harness.Must(t, "objcopy", "-R", ".comment", "-S", path, stripped)
	list := []byte(script(t, nil, filepath.Join(dir, "linux/arch/x86/tools/relocs"), path))
	want, err := input.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer want.Close()

	got := recovered(t, append(harness.ReadFile(t, stripped), list...))
	compareFunctions(t, got, want)
	compareRelocs(t, got, want)
	for name, f := range map[string]*input.File{"linked": want, "recovered": got} {
		payload, err := stock.Payload(f)
		if err != nil || !bytes.HasSuffix(payload, list) {
			t.Fatalf("the %s kernel's payload does not end in the list of the kernel's own tool: %v", name, err)
		}
		compareRelocs(t, recovered(t, payload), want)
	}
}

func recovered(t *testing.T, payload []byte) *input.File {
	t.Helper()
	data, err := stock.Recover(payload)
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, data)
}

// functionSizes has the sizes of the functions in .text, by address.
func functionSizes(f *input.File) map[addr.In]uint64 {
	sizes, text := map[addr.In]uint64{}, f.Section(".text")
	for _, s := range f.Symbols.All {
		if s.IsFunc() && text.Contains(s.Value) {
			sizes[s.Value] = max(sizes[s.Value], s.Size)
		}
	}
	return sizes
}

// compareFunctions allows for the few pieces of assembly code that nothing tells from functions, or from their neighbours.
func compareFunctions(t *testing.T, got, want *input.File) {
	gotSizes, wantSizes := functionSizes(got), functionSizes(want)
	wrong := 0
	for at, size := range wantSizes {
		if gotSizes[at] != size {
			wrong++
		}
		if gotSizes[at] > 0 && gotSizes[at]+1 < size {
			t.Errorf("the function at %v has %d bytes, want %d", at, gotSizes[at], size)
		}
	}
	for at := range gotSizes {
		if _, is := wantSizes[at]; !is {
			wrong++
		}
	}
	t.Logf("%d of %d functions are missing, invented or of another size", wrong, len(wantSizes))
	if wrong > len(wantSizes)/500 {
		t.Error("that is too many")
	}
}

const (
	followsCode = "follows code"
	pinsCode    = "pins code"
)

var movableTable = regexp.MustCompile(`^(__(start|stop)_orc_unwind(_ip)?|orc_lookup(_end)?|__brk_base|__end_of_kernel_reserve|kallsyms_(offsets|names|markers|seqs_of_names))$`)

// fate says what a rewrite does to a field because of its relocation's symbol.
func fate(f *input.File, r input.Reloc) string {
	s, home := &f.Symbols.All[r.Symbol()], f.Symbols.Home(r.Symbol())
	name, text := f.Symbols.Name(s), f.Section(".text")
	switch {
	case name == "__brk_limit" || name == "_end":
		return "follows _end"
	case name == "_etext" || s.Value == text.End && home != text && (!s.IsSection() || r.Addend == 0):
		return "follows _etext"
	case !s.IsFunc() && movableTable.MatchString(name):
		return "follows " + name
	case s.Value < text.Start:
		return "is per-CPU"
	case home != text || s.Value > text.End:
		return "names data"
	case s.IsSection() && uint64(r.Addend+4) <= text.Size()+4, s.IsFunc() && uint64(r.Addend+4) <= s.Size+4:
		return followsCode
	}
	return pinsCode
}

func compareRelocs(t *testing.T, got, want *input.File) {
	t.Helper()
	tables, err := kernel.StoredTables(got)
	if err != nil {
		t.Fatal(err)
	}
	between := func(start, end string) addr.Range {
		return addr.Range{Start: want.Symbols.Lookup(start).Value, End: want.Symbols.Lookup(end).Value}
	}
	// A rewrite reads the bytes of the known tables, finds the PVH entry's distances itself, and keeps tracepoints with their list.
	pvh := want.Symbols.Lookup("pvh_start_xen")
	known := []addr.Range{between("__start_orc_unwind_ip", "__stop_orc_unwind_ip"), between("__start___tracepoints_ptrs", "__stop___tracepoints_ptrs"),
		{Start: pvh.Value, End: pvh.Value + addr.In(pvh.Size)}}
	for _, table := range tables {
		known = append(known, table.Range)
	}
	isKnown := func(at addr.In) bool {
		return slices.ContainsFunc(known, func(r addr.Range) bool { return r.Contains(at) })
	}
	for _, s := range want.LoadedSections() {
		wanted, wantErr := want.StaticRelocs(s)
		found, gotErr := got.StaticRelocs(got.Section(s.Name))
		if err := cmp.Or(wantErr, gotErr); err != nil {
			t.Fatal(err)
		}
		byPlace := make(map[addr.In]input.Reloc, len(found))
		for _, r := range found {
			byPlace[r.At] = r
		}
		for _, w := range wanted {
			g, has := byPlace[w.At]
			delete(byPlace, w.At)
			switch {
			case has && !isKnown(w.At):
				gotFate, wantFate := fate(got, g), fate(want, w)
				// To pin is always safe, and a plain reference to what passes for a function may follow it.
				isPlain := got.Symbols.All[g.Symbol()].Value == want.Symbols.All[w.Symbol()].Value && got.Symbols.All[g.Symbol()].IsFunc() &&
					!strings.HasSuffix(want.Symbols.Name(&want.Symbols.All[w.Symbol()]), "_end")
				if gotFate != wantFate && (gotFate != pinsCode || wantFate != followsCode) && !isPlain {
					t.Errorf("the field at %v %s, but with its real symbol it %s", w.At, gotFate, wantFate)
				}
			case !has && needsReloc(want, s, w) && !isKnown(w.At):
				t.Errorf("the field at %v in %s has no relocation", w.At, s.Name)
			}
		}
		for at, g := range byPlace {
			if got.Symbols.Home(g.Symbol()).Name != s.Name {
				t.Errorf("%v in %s is taken for a field", at, s.Name)
			}
		}
	}
}

// needsReloc reports whether a field changes if some section moves.
func needsReloc(f *input.File, s *input.Section, r input.Reloc) bool {
	symbol := &f.Symbols.All[r.Symbol()]
	switch elf.R_X86_64(r.Type()) {
	case elf.R_X86_64_NONE:
		return false
	case elf.R_X86_64_PC32, elf.R_X86_64_PLT32, elf.R_X86_64_PC64:
		return symbol.IsDefined() && f.Symbols.Home(r.Symbol()) != s
	}
	return symbol.Value >= f.Section(".text").Start
}
