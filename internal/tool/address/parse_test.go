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
}

func TestParse(t *testing.T) {
	for _, want := range examples {
		if got, found := Parse(want.Text); !found || got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	for _, text := range []string{"", "dead", "Segmentation fault", "0x12345678901234567"} {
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
