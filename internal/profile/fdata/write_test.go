package fdata

import (
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
)

func fdataOf(t rapid.TB, p *profile.Profile) string {
	var out strings.Builder
	if err := Write(&out, p); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestWriteSortsAndSums(t *testing.T) {
	for text, want := range map[string]string{
		"1 g 10 1 f 0 1 2\n1 g 9 0 a.so 5 0 1\n2 g 10 1 f 0 3 4\n0 b.so 7 1 a\\ \\\\ 0 0 1": "0 [unknown] 0 1 a\\ \\\\ 0 0 1\n1 g 9 0 [unknown] 0 0 1\n1 g 10 1 f 0 4 6\n",
		"boltedcollection\nno_lbr\n1 f 0 18446744073709551615\n1 f 0 2\n4 f 0 4 v 0 1":      "no_lbr\nboltedcollection\n1 f 0 9223372036854775807\n",
	} {
		p, err := parse(text)
		if got := fdataOf(t, p); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestWriteRefusesWhatFdataCannotHold(t *testing.T) {
	p := new(profile.Profile)
	p.Samples = []profile.Sample{{At: p.Declare("a\nb"), Count: 1}}
	if err := Write(io.Discard, p); err == nil || !strings.Contains(err.Error(), `"a\nb"`) {
		t.Errorf("a name with a newline: %v", err)
	}
	p.Branches = []profile.Branch{{Count: 1}}
	if err := Write(io.Discard, p); !errors.Is(err, ErrMixed) {
		t.Errorf("both kinds of record: %v", err)
	}
}

// What is written keeps every count, and is written the same again from its lines in any order.
func TestWriteRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, total := new(profile.Profile), uint64(0)
		location := func() addr.In {
			return p.Declare(rapid.StringMatching(`[f \\é]{1,2}`).Draw(t, "name")) + addr.In(rapid.Uint32Max(2).Draw(t, "offset"))
		}
		for _, count := range rapid.SliceOfN(rapid.Uint64Max(math.MaxUint32), 1, 40).Draw(t, "counts") {
			p.Branches = append(p.Branches, profile.Branch{From: location(), To: location(), Count: count, Mispredicted: count / 2})
			total += count
		}
		want := fdataOf(t, p)
		shuffled := rapid.Permutation(slices.Collect(strings.Lines(want))).Draw(t, "lines")
		back, err := parse(strings.Join(shuffled, ""))
		for _, b := range back.Branches {
			total -= b.Count
		}
		if got := fdataOf(t, back); err != nil || got != want || total != 0 {
			t.Fatalf("got %q, %v, with %d counts lost; want %q", got, err, total, want)
		}
	})
}
