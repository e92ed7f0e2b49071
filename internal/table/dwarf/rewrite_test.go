package dwarf

import (
	"debug/dwarf"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/parallel"
)

// swappedHalves moves 0x1000..0x1020 to 0x9000, second half first.
func swappedHalves() *mover {
	f := addrmap.Fragment{OutRange: addr.OutRange{Start: 0x9000, End: 0x9020}, Owner: 0x1000}
	f.SetSpans([]addrmap.Span{{In: 0x1010, Out: 0x9000, InSize: 16}, {In: 0x1000, Out: 0x9010, InSize: 16}})
	m := addrmap.New([]addrmap.Fragment{f})
	m.Vacated = []addr.Range{{Start: 0x1000, End: 0x1020}}
	return newMover(m, []addr.Range{{Start: 0x1000, End: 0x2000}}, func(addr.Range) bool { return false })
}

// splitHalves moves 0x1000..0x1010 to 0x9000, and the next 16 bytes to a cold fragment.
func splitHalves() *mover {
	hot := addrmap.Fragment{OutRange: addr.OutRange{Start: 0x9000, End: 0x9010}, Owner: 0x1000}
	hot.SetSpans([]addrmap.Span{{In: 0x1000, Out: 0x9000, InSize: 16}})
	cold := addrmap.Fragment{OutRange: addr.OutRange{Start: 0xa000, End: 0xa010}, Owner: 0x1000, Index: 1}
	cold.SetSpans([]addrmap.Span{{In: 0x1010, Out: 0xa000, InSize: 16}})
	m := addrmap.New([]addrmap.Fragment{hot, cold})
	m.Vacated = []addr.Range{{Start: 0x1000, End: 0x1020}}
	return newMover(m, []addr.Range{{Start: 0x1000, End: 0x2000}}, func(addr.Range) bool { return false })
}

func TestScopeStartsAtItsEntry(t *testing.T) {
	got := swappedHalves().scope(nil, []addr.Range{{Start: 0, End: 0x1800}, {Start: 0x1004, End: 0x1028}})
	want := []addr.OutRange{{Start: 0x9014, End: 0x9020}, {Start: 0x1020, End: 0x1028}, {Start: 0x9000, End: 0x9010}}
	if !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

// goSeed returns a unit as from Go's compiler, with a function, a block in it and a variable in that.
func goSeed(version uint16) (info, abbrev []byte) {
	pair := []attribute{{name: dwarf.AttrLowpc, form: formAddr}, {name: dwarf.AttrHighpc, form: formUdata}}
	for _, a := range []abbreviation{
		{1, dwarf.TagCompileUnit, 1, []attribute{{name: attrGoPackageName, form: formString}}},
		{2, dwarf.TagSubprogram, 1, pair},
		{3, dwarf.TagLexDwarfBlock, 1, pair},
		{4, dwarf.TagVariable, 0, []attribute{{name: dwarf.AttrType, form: formRef1}, {name: dwarf.AttrLocation, form: formSecOffset}}},
	} {
		abbrev = a.appendTo(abbrev)
	}
	header := []byte{0, 0, 0, 0, addressSize}
	if version == 5 {
		header = []byte{unitCompile, addressSize, 0, 0, 0, 0}
	}
	info = append(le.AppendUint16(make([]byte, 4), version), header...)
	info = append(info, 1, 'p', 0)
	info = append(le.AppendUint64(append(info, 2), 0x1000), 0x20)
	info = append(le.AppendUint64(append(info, 3), 0x1008), 0x10)
	info = append(info, 4, 15, 0, 0, 0, 0, 0, 0, 0)
	le.PutUint32(info, uint32(len(info)-4))
	return info, append(abbrev, 0)
}

func FuzzUnits(f *testing.F) {
	for _, version := range []string{"-gdwarf-4", "-gdwarf-5"} {
		path := filepath.Join(f.TempDir(), "seed")
		cc := exec.Command("gcc", "-O2", version, "-shared", "-nostdlib", "-xc", "-", "-o", path)
		cc.Stdin = strings.NewReader("int g(int); int f(int n) { int s = 0; for (int i = 0; i < n; i++) s += g(i); return s; }")
		if output, err := cc.CombinedOutput(); err != nil {
			f.Fatalf("%v: %s", err, output)
		}
		file, err := input.Open(path)
		if err != nil {
			f.Fatal(err)
		}
		get := func(names ...string) (data []byte) {
			for _, name := range names {
				if s := file.Section(name); s != nil {
					data = append(data, s.Data...)
				}
			}
			return data
		}
		f.Add(get(".debug_info"), get(".debug_abbrev"), get(".debug_ranges", ".debug_rnglists"), get(".debug_loc", ".debug_loclists"), get(".debug_aranges"))
		file.Close()
	}
	for _, version := range []uint16{4, 5} {
		info, abbrev := goSeed(version)
		f.Add(info, abbrev, []byte{}, make([]byte, 16), []byte{})
	}
	m := splitHalves()
	f.Fuzz(func(t *testing.T, info, abbrev, ranges, locations, index []byte) {
		old := contents{".debug_info": info, ".debug_abbrev": abbrev, ".debug_ranges": ranges, ".debug_rnglists": ranges,
			".debug_loc": locations, ".debug_loclists": locations, ".debug_addr": locations, ".debug_aranges": index}
		rw := &rewriter{mover: m, pool: parallel.NewPool(t.Context(), 1), old: old, changed: contents{}, lineOffsets: map[uint64]uint64{0: 0}}
		rw.nameOf = func(addr.In) string { return "f" }
		rw.read = func(string) ([]byte, error) { return nil, exec.ErrNotFound } // so that no file is opened
		if err := rw.run(); err != nil && strings.Contains(err.Error(), "internal error") {
			t.Fatal(err)
		}
		old[".gdb_index"] = index
		rw.rewriteGDBIndex()
		packageOf(&object{sections: []objectSection{{name: packageIndex, data: index}}})
	})
}
