package ldcache

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func installed(t testing.TB) (*Cache, []byte) {
	data, err := os.ReadFile(Path)
	if err != nil {
		t.Fatal(err)
	}
	cache, err := Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return cache, data
}

// listing has ldconfig read a cache, and leaves out the line with the count.
func listing(t *testing.T, path string) []string {
	out, err := exec.Command("/sbin/ldconfig", "-p", "-C", path).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return strings.Split(string(out), "\n")[1:]
}

func TestLdconfigReadsTheAddedEntry(t *testing.T) {
	cache, _ := installed(t)
	data, err := cache.With(elf.EM_X86_64, "libc.so.6", "/else/where")
	path := filepath.Join(t.TempDir(), "cache")
	if err != nil || os.WriteFile(path, data, 0o644) != nil {
		t.Fatal(err)
	}
	want := listing(t, Path)
	first := slices.IndexFunc(want, func(line string) bool { return strings.HasPrefix(line, "\tlibc.so.6 ") })
	want = slices.Insert(want, first, "\tlibc.so.6 (libc6,x86-64) => /else/where")
	if got := listing(t, path); !slices.Equal(got, want) {
		t.Errorf("ldconfig lists\n%s", strings.Join(got, "\n"))
	}
}

func TestNamesAreInLdconfigsOrder(t *testing.T) {
	cache, _ := installed(t)
	for i := 1; i < len(cache.entries); i++ {
		if a, b := cache.text(cache.entries[i-1].NameAt), cache.text(cache.entries[i].NameAt); compareNames(a, b) < 0 {
			t.Errorf("%s should follow %s", a, b)
		}
	}
}

func FuzzParse(f *testing.F) {
	_, data := installed(f)
	f.Add(data)
	f.Add(append([]byte(magic), make([]byte, 28)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		if cache, err := Parse(data); err == nil {
			cache.Lookup(elf.EM_X86_64, "libc.so.6")
			cache.With(elf.EM_X86_64, "libnew.so.1", "/libnew.so.1")
		}
	})
}
