package preagg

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

func parse(text string) (*profile.Profile, error) {
	return read(strings.NewReader(text), "p", record{buildID: "ab12"})
}

func describe(t *profile.Profile) string {
	var records []string
	for _, b := range t.Branches {
		records = append(records, fmt.Sprintf("%x>%x %d/%d", uint64(b.From), uint64(b.To), b.Mispredicted, b.Count))
	}
	for _, run := range t.Runs {
		records = append(records, fmt.Sprintf("%x-%x %d", uint64(run.Start), uint64(run.Last), run.Count))
	}
	for _, s := range t.Samples {
		records = append(records, fmt.Sprintf("%x %d", uint64(s.At), s.Count))
	}
	slices.Sort(records)
	return strings.Join(append(records, t.Events...), "|")
}

func TestRecords(t *testing.T) {
	for text, want := range map[string]string{
		"B 10 2A 5 1\nB 0x10 2a 2 2":                    "10>2a 3/7",
		"F 10 20 5":                                     "10-20 5",
		"f 10 20 5\nr 10 30 2":                          "0>10 0/7|10-20 5|10-30 2",
		"f 10 20 5\nB X:7f 10 3 1":                      "0>10 1/5|10-20 5",
		"T 1 10 20 5\nR 2 10 20 3 1":                    "10-20 8|1>10 0/5|2>10 1/3",
		"T 1 10 ffffffffffffffff 5\nT 1 10 -1 1":        "1>10 0/6",
		"T fffffffffffffffd 10 20 5":                    "0>10 0/5|10-20 5",
		"E b\nS 10 5\nE a\nS 10 1\nE b\nS X:10 9":       "10 6|a|b",
		"S ab12:10 1\nS AB120000:10 2\nS ab13:10 4":     "10 3",
		"# made by hand\nS 10 1 # why\nS 20 0":          "10 1",
		"S 10 18446744073709551615\nS 10 2":             "10 9223372036854775807",
		"B X:1 X:2 1 0\nF 10 X:20 1\nB 10 cd34:20 1 0 ": "10>0 0/1",
	} {
		if !Is([]byte(text)) {
			t.Errorf("%q is not recognized", text)
		}
		if got, err := parse(text); err != nil {
			t.Errorf("%q: %v", text, err)
		} else if describe(got) != want {
			t.Errorf("%q: got %q, want %q", text, describe(got), want)
		}
	}
}

func TestOtherFormatsAreNotRecognized(t *testing.T) {
	for _, text := range []string{"", "1 f 0 1 g 0 0 1", "no_lbr\n", "---\n", "B", "f : 1", "BF 1 2"} {
		if Is([]byte(text)) {
			t.Errorf("%q is recognized", text)
		}
	}
}

func TestAddressesCountFromTheBase(t *testing.T) {
	got, err := read(strings.NewReader("B 10 fffffffffffff000 1 0"), "p", record{base: 0x2000})
	if err != nil || describe(got) != "2010>0 0/1" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestErrors(t *testing.T) {
	const good = "S 10 1\n"
	var events string
	for i := range MaxEvents + 1 {
		events += fmt.Sprintln("E", i)
	}
	for _, c := range []struct{ text, want string }{
		{"E cycles\nS X:10 1", "p: the profile is empty"},
		{"S cd34:10 1", `p: no record is of this program: its build-id is "ab12", and the records have "cd34"`},
		{good + "\n\x1b[0m 1", `p:3: "\x1b[0m" is not a record type`},
		{good + "B 1 2 3", "p:2: the line ends before the misprediction count"},
		{good + "F 1 2 3 4", `p:2: unexpected "4" at the end of the F record`},
		{good + "T 1 2 3", "p:2: the line ends before the count"},
		{good + "E", "p:2: the line ends before the event name"},
		{"S 10 -1", `p:1: count "-1"`},
		{"S 10 ff", `p:1: count "ff"`},
		{"S main 1", `p:1: address "main"`},
		{"S 10000000000000000 1", "p:1: address"},
		{"S lib.so:10 1", `p:1: "lib.so" before the colon`},
		{good + strings.Repeat("1", MaxLineLength), "p:2: the line is longer"},
		{events, "p:257: the file names more than 256 events"},
	} {
		if _, err := parse(c.text); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%.50q: got %v, want %q", c.text, err, c.want)
		}
	}
}

// However a profile is spelled, spaced and ordered, it reads back the same.
func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "spelling") }
		place := func() addr.In { return addr.In(rapid.Uint64Range(1, 12).Draw(t, "address")) }
		want, records := new(profile.Profile), []string(nil)
		write := func(fields ...any) {
			line := pick("", " ")
			for _, field := range fields {
				if a, isAddress := field.(addr.In); isAddress {
					field = fmt.Sprintf(pick("%x", "%X", "0x%x", "ab12:%x"), uint64(a))
				}
				line += fmt.Sprint(field, pick(" ", "\t", "  "))
			}
			records = append(records, strings.TrimRight(line, pick("", " \t")))
		}
		for _, count := range rapid.SliceOfN(rapid.Uint64Range(1, math.MaxUint32), 1, 30).Draw(t, "counts") {
			from, to, last := place(), place(), place()
			want.Samples = append(want.Samples, profile.Sample{At: from, Count: count})
			want.Runs = append(want.Runs, profile.Run{Start: to, Last: last, Count: count})
			want.AddBranch(profile.Branch{From: from, To: to, Count: count})
			write("S", from, count)
			if recordType := pick("B", "T", "R"); recordType == "B" {
				write("B", from, to, count, 0)
				write("F", to, last, count)
			} else {
				write(recordType, from, to, last, count)
			}
		}
		want.Compact()
		ending := pick("\n", "\r\n", "\n \n")
		text := pick("", "\xef\xbb\xbf") + pick("", ending) + strings.Join(rapid.Permutation(records).Draw(t, "order"), ending) + pick("", ending)
		if got, err := parse(text); err != nil || !Is([]byte(text)) || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q: got %v, %v; want %v", text, got, err, want)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add("B 10 X:20 5 1\r\nF 1 2 3\nf 1 2 3\nr ab12:1 2 3 # note\n")
	f.Add("\xef\xbb\xbfE cycles\nS 0x10 1\nT 1 2 -1 4\nR 1 2 3 4 5")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parse(text)
		if err == nil && describe(got) == "" {
			t.Fatal("neither records nor an error")
		}
		if err != nil && (!strings.HasPrefix(err.Error(), "p:") || strings.ContainsAny(err.Error(), "\n\r\x1b")) {
			t.Fatalf("error %q is not one plain line that names the file", err)
		}
	})
}
