package input

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const source = `
extern int outside(int);
int counter, *table[] = {&counter, &counter, 0, &counter};
int inside(int x) { return outside(x) + counter++ + outside(*table[x]); }
`

func compile(t testing.TB, flags ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	cmd := exec.Command("clang-19", append([]string{"-O1", "-x", "c", "-", "-o", out}, flags...)...)
	cmd.Stdin = strings.NewReader(source)
	if text, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return out
}

func open(t *testing.T, path string) *File {
	t.Helper()
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	return f
}

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	for _, target := range []string{"x86_64", "i386", "aarch64_be", "powerpc"} {
		path := compile(t, "-c", "--target="+target+"-linux-gnu")
		f := open(t, path)
		want, err := elf.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer want.Close()
		sameSection := func(a *Section, b *elf.Section) bool {
			return a.Name == b.Name && a.Type == b.Type && a.Size() == b.Size
		}
		if !slices.EqualFunc(f.Sections, want.Sections, sameSection) {
			t.Errorf("%s: the sections differ", target)
		}
		symbols, _ := want.Symbols()
		sameSymbol := func(a Symbol, b elf.Symbol) bool {
			return f.Symbols.Name(&a) == b.Name && uint64(a.Value) == b.Value && a.Size == b.Size && a.Info == b.Info
		}
		if !slices.EqualFunc(f.Symbols.All[1:], symbols, sameSymbol) {
			t.Errorf("%s: the symbols differ", target)
		}
		relocs, err := f.StaticRelocs(f.Section(".data"))
		if err != nil || len(relocs) != 3 || f.Symbols.Name(&f.Symbols.All[relocs[2].Symbol()]) != "counter" || int(relocs[2].At) != 3*f.PointerSize() {
			t.Errorf("%s: relocations of the table: %v, %v", target, relocs, err)
		}
	}
}

func TestCompactRelocsEqualPlainOnes(t *testing.T) {
	plain, compact := open(t, compile(t, "-c")), open(t, compile(t, "-c", "-Wa,--crel,--allow-experimental-crel"))
	for _, name := range []string{".text", ".data"} {
		want, _ := plain.StaticRelocs(plain.Section(name))
		got, err := compact.StaticRelocs(compact.Section(name))
		if compact.Section(name).Relocs.Type != TypeCREL || err != nil || len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
		}
	}
}

var libraryFlags = []string{"-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld", "-Wl,-q,-Bsymbolic,--build-id,--pack-dyn-relocs=relr"}

func TestPackedRelocs(t *testing.T) {
	f := open(t, compile(t, libraryFlags...))
	places, err := f.PackedRelocs(f.SectionByType(TypeRELR))
	if err != nil {
		t.Fatal(err)
	}
	table := f.Symbols.Lookup("table").Value
	if !slices.Contains(places, table) || !slices.Contains(places, table+8) || slices.Contains(places, table+16) || !slices.Contains(places, table+24) {
		t.Errorf("got %v for the table at %s", places, table)
	}
}

func FuzzParse(f *testing.F) {
	for _, flags := range [][]string{libraryFlags, {"-c", "-Wa,--crel,--allow-experimental-crel"}, {"-c", "--target=powerpc-linux-gnu"}} {
		data, err := os.ReadFile(compile(f, flags...))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse(data)
		if err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Errorf("the error has several lines: %q", err)
			}
			return
		}
		_ = file.CheckLoadable()
		file.BuildID()
		for _, s := range file.Sections {
			relocs, err := file.StaticRelocs(s)
			for i := range relocs {
				if err == nil {
					file.Symbols.InCode(relocs[i].Symbol())
				}
			}
			_, _ = file.PackedRelocs(s)
		}
	})
}
