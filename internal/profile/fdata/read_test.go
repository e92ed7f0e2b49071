package fdata

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
)

const byteOrderMark = "\xef\xbb\xbf"

func parse(text string) (*profile.Profile, error) {
	p := new(profile.Profile)
	return p, Read(p, strings.NewReader(text), "p", int64(len(text)))
}

// describe lists the records by name and offset.
func describe(p *profile.Profile) []string {
	at := func(a addr.In) string {
		id, offset := p.Locate(a)
		return fmt.Sprintf("%s+%x", p.Symbol(id).Name, uint64(offset))
	}
	var records []string
	for _, b := range p.Branches {
		records = append(records, fmt.Sprintf("%s>%s %d/%d", at(b.From), at(b.To), b.Mispredicted, b.Count))
	}
	for _, s := range p.Samples {
		records = append(records, fmt.Sprintf("%s %d", at(s.At), s.Count))
	}
	return records
}

func TestRecords(t *testing.T) {
	for text, want := range map[string]string{
		"1 main 4F 2 f/a.c/1 0 3 18\n":                      "main+4f>f/a.c/1+0 3/18",
		"0 /lib/c.so 7fffffffffff 1 f 0 0 1":                "[unknown]+0>f+0 0/1",
		`1 a\ b\\ 1 1 a\b 2 0 1`:                            `a b\+1>a\b+2 0/1`,
		"1 [unknown] 8 1 f 0 0 1":                           "[unknown]+0>f+0 0/1",
		"1 f 0 1 fg 0 0 18446744073709551615":               "f+0>fg+0 0/18446744073709551615",
		"4 f 3 3 [unknown] ffffffffff 9\n1 f 0 1 g 0 0 1":   "f+0>g+0 0/1",
		"boltedcollection\n1 f 0 1 g 0 0 1":                 "f+0>g+0 0/1",
		"no_lbr cycles:u: cpu-clock:\n1 f 6 91":             "f+6 91",
		"no_lbr\nboltedcollection\n1 f 6 91":                "f+6 91",
		"boltedcollection\nno_lbr\n1 f 6 91\n4 f 3 4 v 0 9": "f+6 91",
		"no_lbr\n1 f 6 1\nno_lbr\n1 f 6 2":                  "f+6 1|f+6 2",
		"no_lbr\n1 f\\\t6 1\n1 f\\ g 6 2":                   `f\+6 1|f g+6 2`,
	} {
		p, err := parse(text)
		if got := strings.Join(describe(p), "|"); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	const good = "1 f 0 1 g 0 0 1\n"
	for _, c := range []struct{ text, want string }{
		{"", "p: the profile is empty"},
		{"no_lbr\n\n4 f 0 4 v 0 1\n", "p: the profile is empty"},
		{"\x7fELF\x02\x01", "p: an ELF file"},
		{"PERFILE2h\x00", "p: a perf.data file"},
		{"---\nheader:", "p: a YAML file"},
		{"\x1f\x8b\x08", "p: a compressed file"},
		{"\xff\xfe1\x00", "p: UTF-16"},
		{"no_lbr\r1 f 6 91\r", "p:1: lines end with a carriage return alone"},
		{"ab\x00", "p: a binary file"},
		{good + "\n\x1b[0m x", `p:3: "\x1b[0m" starts neither`},
		{good + "1 f 0 1 g 0 0", "p:2: the line ends before the count"},
		{good + "1 f 0 1 g 0 0 1 2", `p:2: unexpected "2" after the count`},
		{good + "\x00\x00", `p:2: "\x00\x00" starts neither`},
		{good + "no_lbr", "p:2: no_lbr follows branch records"},
		{"1 f 6 91", "p:1: the branch record is cut short, or is a sample"},
		{"no_lbr\n" + good, `p:2: unexpected "g 0 0 1"`},
		{"1 f 0x10 1 g 0 0 1", `p:1: offset "0x10" is not`},
		{"1 f 100000000 1 g 0 0 1", "p:1: offset 100000000 lies"},
		{"0 x 10000000000000000 1 g 0 0 1", "p:1: offset"},
		{"1 f 0 1 g 0 0 -1", `p:1: count "-1"`},
		{"1 f 0 1 g 0 0 1e3", `p:1: count "1e3"`},
		{"1 f 0 1 g 0 0 18446744073709551616", "p:1: count"},
		{"7 f 0 1 g 0 0 1", "p:1: location kind 7"},
		{"1 f 0 4 g 0 0 1", "p:1: location kind 4"},
		{"4 f 0 4 g 0", "p:1: the line ends before the count"},
		{good + strings.Repeat("1", MaxLineLength+1), "p:2: the line is longer"},
	} {
		p, err := parse(c.text)
		if err == nil || !strings.HasPrefix(err.Error(), c.want) || describe(p) != nil {
			t.Errorf("%.50q: got %v and %q; want %q and no records", c.text, err, describe(p), c.want)
		}
	}
}

func TestFilesAddUp(t *testing.T) {
	p := new(profile.Profile)
	for _, text := range []string{"no_lbr\n1 f 1 2\n", "1 g 3 1 f 0 0 4\n", "1 g 3 1 f 0 0 4\nbad"} {
		if err := Read(p, strings.NewReader(text), "p", 0); (err != nil) != strings.HasSuffix(text, "bad") {
			t.Errorf("%q: %v", text, err)
		}
	}
	if got, want := describe(p), []string{"g+3>f+0 0/4", "f+1 2"}; !slices.Equal(got, want) || len(p.Undefined()) != 2 {
		t.Errorf("got %q with names %q, want %q", got, p.Undefined(), want)
	}
}

// However a profile is spaced, and wherever its lines end, it reads back the same.
func TestRoundTrip(t *testing.T) {
	escape := strings.NewReplacer(`\`, `\\`, " ", `\ `)
	rapid.Check(t, func(t *rapid.T) {
		pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "spelling") }
		want, text := new(profile.Profile), pick("", byteOrderMark)
		field := func(s string) { text += s + pick(" ", "\t", "  ") }
		newline := func() { text = strings.TrimRight(text, " \t") + pick("\n", "\r\n", " \n\n\t", "\n4 f 0 4 v 8 1\n") }
		number := func(format string, limit uint64) uint64 {
			n := rapid.Uint64Max(limit).Draw(t, "number")
			field(fmt.Sprintf(format, n))
			return n
		}
		location := func() addr.In {
			name := rapid.StringMatching(`[f1 \\é]{1,3}`).Draw(t, "name")
			field(pick("1", "2"))
			field(escape.Replace(name))
			return want.Declare(name) + addr.In(number(pick("%x", "%X"), math.MaxUint32))
		}
		sampled := rapid.Bool().Draw(t, "sampled")
		if sampled {
			field("no_lbr")
		}
		for range rapid.IntRange(1, 20).Draw(t, "records") {
			newline()
			if sampled {
				want.Samples = append(want.Samples, profile.Sample{At: location(), Count: number("%d", math.MaxUint64)})
			} else {
				want.Branches = append(want.Branches, profile.Branch{From: location(), To: location(),
					Mispredicted: number("%d", math.MaxUint64), Count: number("%d", math.MaxUint64)})
			}
		}
		if got, err := parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q: got %q, %v; want %q", text, describe(got), err, describe(want))
		}
	})
}

func TestNoAllocationPerLine(t *testing.T) {
	text := strings.Repeat("1 a\\ b 10 1 g 0 0 1\n0 [unknown] 0 1 f 0 0 1\n", 10000)
	if n := testing.AllocsPerRun(1, func() { parse(text) }); n > 50 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("boltedcollection\n1 a\\ b 4f 0 [unknown] 0 1 2\r\n4 f 0 4 v 0 9\n")
	f.Add(byteOrderMark + "no_lbr cycles:u:\n2 f/1 6 91")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parse(text)
		if records := describe(p); (err == nil) != (len(records) > 0) {
			t.Fatalf("records %q with error %v", records, err)
		}
		if err != nil && (!strings.HasPrefix(err.Error(), "p:") || strings.ContainsAny(err.Error(), "\n\r\x1b")) {
			t.Fatalf("error %q is not one plain line that names the file", err)
		}
	})
}
