package dwarf

import (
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

func TestScopeStartsAtItsEntry(t *testing.T) {
	got := swappedHalves().scope(nil, []addr.Range{{Start: 0, End: 0x1800}, {Start: 0x1004, End: 0x1028}})
	want := []addr.OutRange{{Start: 0x9014, End: 0x9020}, {Start: 0x1020, End: 0x1028}, {Start: 0x9000, End: 0x9010}}
	if !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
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
	m := swappedHalves()
	f.Fuzz(func(t *testing.T, info, abbrev, ranges, locations, index []byte) {
		old := contents{".debug_info": info, ".debug_abbrev": abbrev, ".debug_ranges": ranges, ".debug_rnglists": ranges,
			".debug_loc": locations, ".debug_loclists": locations, ".debug_addr": locations, ".debug_aranges": index}
		rw := &rewriter{mover: m, pool: parallel.NewPool(t.Context(), 1), old: old, changed: contents{}, lineOffsets: map[uint64]uint64{0: 0}}
		rw.read = func(string) ([]byte, error) { return nil, exec.ErrNotFound } // so that no file is opened
		if err := rw.run(); err != nil && strings.Contains(err.Error(), "internal error") {
			t.Fatal(err)
		}
		old[".gdb_index"] = index
		rw.rewriteGDBIndex()
		packageOf(&object{sections: []objectSection{{name: packageIndex, data: index}}})
	})
}
