package address

import "testing"

var examples = []Query{
	{Text: "0x1234", number: 0x1234},
	{Text: "55d0a1b2", number: 0x55d0a1b2},
	{Text: "./app(+0x12)[0x55550012]", file: "./app", number: 0x12, inFile: true},
	{Text: "/lib/libstdc++.so.6(_Z1fv+0x12) [0x7f12]", file: "/lib/libstdc++.so.6", symbol: "_Z1fv", number: 0x12, inFile: true},
	{Text: "app(main+0)[0x7f12]", file: "app", symbol: "main", inFile: true},
	{Text: "app() [0x401234]", file: "app", number: 0x401234},
	{Text: "app[0x401234]", file: "app", number: 0x401234},
	{Text: "#1 0x5512 in f (/bin/app+0x12)", file: "/bin/app", number: 0x12, inFile: true},
	{Text: "RIP: 0010:f.cold+0x12/0x80", symbol: "f.cold", number: 0x12, inFile: true},
	{Text: "#2  0x00005512 in main ()", number: 0x5512},
	{Text: "net/http.(*conn).serve+0x12", symbol: "net/http.(*conn).serve", number: 0x12, inFile: true},
	{Text: "main.G[go.shape.struct { a int }].func1+0x12", symbol: "main.G[go.shape.struct { a int }].func1", number: 0x12, inFile: true},
	{Text: "/src/a.go:12 +0x1d fp=0xc0001 sp=0xc0000 pc=0x4012", number: 0x4012},
}

func TestParse(t *testing.T) {
	for _, want := range examples {
		if got, found := Parse(want.Text); !found || got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	for _, text := range []string{"", "dead", "Segmentation fault", "0x12345678901234567", "main.(*T).M(0xc0001, {0x12?, 0x3})", "/src/a.go:12 +0x1d"} {
		if got, found := Parse(text); found {
			t.Errorf("found %+v", got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, q := range examples {
		f.Add(q.Text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		q, found := Parse(text)
		if again, _ := Parse(q.Text); found && again != q {
			t.Errorf("%q gives %+v, and then %+v", text, q, again)
		}
	})
}
