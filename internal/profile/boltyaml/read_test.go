package boltyaml

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gobolt/gobolt/internal/profile"
)

const (
	headerText = `header:
  profile-version: 1
  binary-name:     prog
  profile-flags:   [ lbr ]
`
	firstText = `  - name:    'f/1(*2)'
    fid:     1
    hash:    0xAB
    exec:    18446744073709551615
    nblocks: 1
`
	secondText = `  - name:    main
    fid:     4
    hash:    0xCD
    exec:    2
    extern:  1
    nblocks: 3
    blocks:
      - bid:   2
        insns: 12
        hash:  0x10020
        calls: [ { off: 0x5, fid: 1, disc: 1, cnt: 19, mis: 3 } ]
        succ:  [ { bid: 2, cnt: 18 },
                 { bid: 0, cnt: 1 } ]
`
	// exampleText has 25 lines, and main starts in line 12.
	exampleText = "---\n" + headerText + "functions:\n" + firstText + secondText + "...\n"
)

func example() *Document {
	return &Document{
		name:   "p",
		header: header{binaryName: "prog", hashFunction: "std-hash", depthFirst: true},
		functions: []function{
			{name: "f/1(*2)", id: 1, hash: 0xab, blockCount: 1},
			{name: "main", id: 4, hash: 0xcd, entries: 2, external: 1, blockCount: 3, blocks: []block{{
				number: 2, instructions: 12, hash: 0x10020,
				calls:      []call{{5, 1, 1, taken{19, 3}}},
				successors: []successor{{2, taken{count: 18}}, {0, taken{count: 1}}},
			}}},
		},
	}
}

func parse(text string) (*Document, error) { return Read(strings.NewReader(text), "p") }

func textOf(d *Document) string {
	var out strings.Builder
	d.Write(&out)
	return out.String()
}

func edited(old, new string) string { return strings.Replace(exampleText, old, new, 1) }

func TestSpellingChangesNothing(t *testing.T) {
	for name, text := range map[string]string{
		"plain":            exampleText,
		"CRLF":             strings.ReplaceAll(exampleText, "\n", "\r\n"),
		"byte order mark":  "\xef\xbb\xbf" + exampleText,
		"blank lines":      "\n" + strings.ReplaceAll(exampleText, "\n", "\n \t\n"),
		"trailing spaces":  strings.ReplaceAll(exampleText, "\n", " \t\n"),
		"inner spaces":     strings.NewReplacer(": ", " :  ", ",", " , ").Replace(exampleText),
		"all indented":     " " + strings.ReplaceAll(exampleText, "\n", "\n "),
		"no final newline": strings.TrimSuffix(exampleText, "\n"),
		"no markers":       headerText + "functions:\n" + firstText + secondText,
		"other order":      "functions:\n" + secondText + firstText + headerText,
		"comments":         "# one\n%YAML 1.1\n" + edited("functions:", "functions: # two"),
		"pseudo-probes":    edited("...", "        probes: [ { blx: 1 } ]\n    inline_tree: []\npseudo_probe_desc: {}"),
	} {
		if got, err := parse(text); err != nil || !Is([]byte(text)) || !reflect.DeepEqual(got, example()) {
			t.Errorf("%s: recognized is %v; got %+v, %v", name, Is([]byte(text)), got, err)
		}
	}
}

func TestOtherFormatsAreNotRecognized(t *testing.T) {
	for _, text := range []string{"", "1 f 0 1 g 0 0 1", "no_lbr cycles:\n", "B X:1 2 3 4", "name: x"} {
		if Is([]byte(text)) {
			t.Errorf("%q is recognized", text)
		}
	}
}

func TestUnknownKeyIsAWarning(t *testing.T) {
	d, err := parse(edited("        calls:", "    calls: []\n    blocks2:\n      - calls:"))
	if err != nil {
		t.Fatal(err)
	}
	if got := d.warnings(nil); !slices.Equal(got, []string{`p:22: the key "calls" is not known here, and is skipped`}) {
		t.Errorf("got %q", got)
	}
}

func TestErrors(t *testing.T) {
	var keys string
	for i := range maxKeys {
		keys += fmt.Sprintf("    k%d: 0\n", i)
	}
	for _, c := range []struct{ text, want string }{
		{"---\n", "p:2: the document is not a mapping"},
		{"---\nname: x\n", `p:1: the YAML has no "header"`},
		{headerText + "functions: []", "p: the profile is empty"},
		{edited("version: 1", "version: 2"), "p:3: profile-version is 2"},
		{edited("  binary-name:     prog\n", ""), `p:3: the header has no "binary-name"`},
		{edited("lbr", "lbr, sample"), "p:5: profile-flags has both"},
		{edited("lbr", `"\e[0m"`), `p:5: the flag "\x1b[0m" is none`},
		{edited("prog", "prog\n  dfs-order: 2"), `p:5: dfs-order is "2"`},
		{edited("prog", "\x1b[0m"), `p:4: "binary-name:     \x1b[0m" has a control character`},
		{edited("prog", "\xff"), `p:4: "binary-name:     \xff" has a control character, or is not UTF-8`},
		{edited("  binary-name", "\tbinary-name"), `p:4: "\tbinary-name:     prog" is not valid YAML`},
		{edited("    fid:     4", "     fid: 4"), `p:13: "     fid: 4" is not valid YAML`},
		{edited("fid:     4", "fid: 1"), `p:12: function "main" has fid 1, as has the one in line 7`},
		{edited("fid:     4", "fid: 4294967296"), `p:13: fid is "4294967296"`},
		{edited("extern:", "exec:"), `p:16: the function has "exec" twice`},
		{edited("cnt: 1 }", "cnt: -1 }"), `p:24: cnt is "-1"`},
		{edited("bid: 0, ", ""), `p:24: the successor has no "bid"`},
		{edited("insns: 12", "insns: [ 12 ]"), "p:20: insns is not a single value"},
		{edited("...", "      - { bid: 2, insns: 1 }"), `p:12: function "main" has two blocks with bid 2`},
		{edited("...", "functions: []"), `p:25: the document has "functions" twice`},
		{edited("...", headerText), `p:25: the document has "header" twice`},
		{exampleText + exampleText, "p:26: a second document"},
		{exampleText[:strings.Index(exampleText, "mis")], "p:23: not valid YAML"},
		{edited("prog", "&a prog\n  profile-origin: *a"), "p:5: profile-origin is an alias"},
		{edited("prog", strings.Repeat("[", 1<<20)), "p:4: "},
		{edited("prog", "prog\n  x: "+strings.Repeat("[", MaxDepth+1)+strings.Repeat("]", MaxDepth+1)), "p:5: "},
		{edited("...", keys), "p:12: the function has more than 64 keys"},
		{edited("prog", strings.Repeat("a", MaxChunkSize)), "p:4: the line is longer"},
		{"a:\n" + strings.Repeat("- "+strings.Repeat("a", 1<<20)+"\n", 17), "p:17: more than 16 MiB"},
	} {
		if _, err := parse(c.text); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// Expanded, the last alias would have 10^30 items.
func TestAliasesAreNeverExpanded(t *testing.T) {
	aliases := "probes0: &a0 x\n"
	for i := range 30 {
		aliases += fmt.Sprintf("probes%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	if _, err := parse(aliases + headerText + "functions: *a30"); err == nil || !strings.HasPrefix(err.Error(), "p:36: functions is an alias") {
		t.Error(err)
	}
}

// comments is a text without end.
type comments struct{}

func (comments) Read(buffer []byte) (int, error) {
	clear(buffer)
	buffer[0], buffer[len(buffer)-1] = '#', '\n'
	return len(buffer), nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	_, err := Read(io.MultiReader(strings.NewReader("---\n"), comments{}), "p")
	if err == nil || !strings.Contains(err.Error(), "larger than 1024 MiB") {
		t.Error(err)
	}
}

func TestChunksKeepFunctionsAndLineNumbers(t *testing.T) {
	want := example()
	for id := range functionID(2000) {
		f := want.functions[1]
		f.id = id + 5
		want.functions = append(want.functions, f)
	}
	text := textOf(want)
	if got, err := parse(text); len(text) < 4*usualChunkSize || err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%d bytes read back differently: %v", len(text), err)
	}
	at := strings.LastIndex(text, "nblocks:")
	for _, fault := range []string{"nblocks: x", "nblocks: a: "} {
		_, err := parse(text[:at] + fault + text[at+len("nblocks:"):])
		if line := fmt.Sprintf("p:%d: ", strings.Count(text[:at], "\n")+1); err == nil || !strings.HasPrefix(err.Error(), line) {
			t.Errorf("got %v, want %q", err, line)
		}
	}
}

// someOf draws a list that is nil if it is empty, as those read are.
func someOf[T any](t *rapid.T, most int, draw func(i int) T) (items []T) {
	for i := range rapid.IntRange(0, most).Draw(t, "length") {
		items = append(items, draw(i))
	}
	return items
}

func drawDocument(t *rapid.T) *Document {
	text := func() string {
		return rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"null", "No", "1", "~", "a: b", "- #", "f"})).Draw(t, "text")
	}
	count := func() uint64 { return rapid.Uint64Max(profile.MaxCount).Draw(t, "count") }
	number := func() uint32 { return rapid.Uint32().Draw(t, "number") }
	truth := func() bool { return rapid.Bool().Draw(t, "truth") }
	drawBlock := func(i int) block {
		return block{
			blockNumber(2 * i), number(), rapid.Uint64().Draw(t, "hash"), count(), count(),
			someOf(t, 3, func(i int) call { return call{uint32(i), functionID(number()), number(), taken{count(), count()}} }),
			someOf(t, 3, func(i int) successor { return successor{blockNumber(i), taken{count(), count()}} }),
		}
	}
	d := &Document{name: "p", header: header{text(), text(), text(), text(), text(), truth(), truth(), truth()}}
	for id := range functionID(rapid.IntRange(1, 3).Draw(t, "functions")) {
		d.functions = append(d.functions, function{text(), id, number(), count(), count(), count(), someOf(t, 3, drawBlock)})
	}
	return d
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := drawDocument(t)
		if got, err := parse(textOf(want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %+v, %v", textOf(want), got, err)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(exampleText)
	f.Add(`{"header": {"profile-version": 1, "binary-name": &a x, "profile-flags": [sample]}, "functions": [*a]}`)
	f.Fuzz(func(t *testing.T, text string) {
		d, err := parse(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "p:") || strings.ContainsAny(err.Error(), "\n\r\x1b") {
				t.Fatalf("error %q is not one plain line that names the file", err)
			}
			return
		}
		if again, err := parse(textOf(d)); err != nil || textOf(again) != textOf(d) {
			t.Fatalf("%s does not read back: %v", textOf(d), err)
		}
	})
}
