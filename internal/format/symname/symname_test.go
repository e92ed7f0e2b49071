package symname

import "testing"

func TestStemsAndLocals(t *testing.T) {
	for name, want := range map[string]struct{ symbol, stem string }{
		"f":                         {"f", "f"},
		"f/2":                       {"f", "f"},
		"f.part.0/lib/file.c/1":     {"f.part.0", "f"},
		"f//1":                      {"f", "f"},
		"_ZL1fv.cold/a.b-cgu.0/1":   {"_ZL1fv.cold", "_ZL1fv"},
		"main.main":                 {"main.main", "main.main"},
		"runtime.args.abi0/1":       {"runtime.args.abi0", "runtime.args"},
		"net/http.(*conn).serve":    {"net/http.(*conn).serve", "net/http.(*conn).serve"},
		"net/http.Get.cold.2/12":    {"net/http.Get.cold.2", "net/http.Get"},
		"a.io/b/v2.F[a.io/b.T]/1":   {"a.io/b/v2.F[a.io/b.T]", "a.io/b/v2.F[a.io/b.T]"},
		"os.(*File).Close.func1234": {"os.(*File).Close.func1234", "os.(*File).Close.func1234"},
	} {
		if symbol, _ := CutLocal(name); symbol != want.symbol || Stem(name) != want.stem {
			t.Errorf("%s is the symbol %s with the stem %s, want %v", name, symbol, Stem(name), want)
		}
	}
}

func TestIsLiteral(t *testing.T) {
	for name, want := range map[string]bool{
		"main.(*T).M": true, "main.G[go.shape.int]": true, "main.G[...]": true, "main.G[[]int]": true,
		`main\.\(\*T\)\..*`: false, "sha[0-9]+_.*": false, "main.*": false, `main\.G\[go\.shape\..*`: false,
	} {
		if IsLiteral(name) != want {
			t.Errorf("IsLiteral(%q) is not %t", name, want)
		}
	}
}
