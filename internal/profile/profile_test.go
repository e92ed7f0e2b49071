package profile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/fdata"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text string) *profile.Profile {
	t.Helper()
	p := new(profile.Profile)
	must(t, fdata.Read(p, strings.NewReader(text), "p", 0))
	return p
}

func expectFdata(t *testing.T, p *profile.Profile, want string) {
	t.Helper()
	var got strings.Builder
	must(t, fdata.Write(&got, p))
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

// fCallsG is a profile of a file that has f and g at these addresses.
func fCallsG(f, g addr.In, count uint64) *profile.Profile {
	p := &profile.Profile{Branches: []profile.Branch{{From: f + 4, To: g, Count: count}}}
	p.Define([]profile.Symbol{
		{Range: addr.Range{Start: f, End: f + 16}, Name: "f"},
		{Range: addr.Range{Start: g, End: g + 16}, Name: "g"},
	})
	return p
}

func TestSumOfOneFileKeepsItsAddresses(t *testing.T) {
	const kernelText = 0xffffffff81000000
	p := parse(t, "1 f 4 1 g 0 1 4")
	p.Add(fCallsG(kernelText, kernelText+16, 1))
	p.Add(fCallsG(kernelText, kernelText+16, 2))
	if got, want := p.Link(), []addr.In{kernelText, kernelText + 16}; !slices.Equal(slices.Compact(got), want) {
		t.Errorf("the symbols with records start at %x, want %x", got, want)
	}
	p.Compact()
	if want := []profile.Branch{{From: kernelText + 4, To: kernelText + 16, Count: 7, Mispredicted: 1}}; !slices.Equal(p.Branches, want) {
		t.Errorf("got %x, want %x", p.Branches, want)
	}
}

func TestSumOfDifferentFilesGoesByName(t *testing.T) {
	p := fCallsG(0x100, 0x200, 1)
	p.Add(fCallsG(0x200, 0x100, 2))
	p.Add(parse(t, "1 h 0 1 g 0 0 4\n1 f 8 0 [unknown] 0 0 1"))
	if got, want := p.Hottest(), []profile.Function{{Name: "g", Entries: 7, Count: 7}, {Name: "f", Count: 1}}; !slices.Equal(got, want) {
		t.Errorf("the hottest are %v, want %v", got, want)
	}
	if got := p.Undefined(); !slices.Equal(got, []string{"h"}) {
		t.Errorf("undefined are %q, want h alone", got)
	}
	expectFdata(t, p, "1 f 4 1 g 0 0 3\n1 f 8 0 [unknown] 0 0 1\n1 h 0 1 g 0 0 4\n")
}

func TestAddressesInNoSymbolAreUnknown(t *testing.T) {
	p := fCallsG(0x100, 0x200, 1)
	p.AddBranch(profile.Branch{From: 0x110, To: 0x200, Count: 2})
	p.AddBranch(profile.Branch{From: 0xff, To: 0x200, Count: 4})
	p.AddBranch(profile.Branch{From: 0x110, To: 0x210, Count: 8})
	p.DropUnknown()
	expectFdata(t, p, "0 [unknown] 0 1 g 0 0 6\n1 f 4 1 g 0 0 1\n")
}

func TestRepeatedRecordsTakeBoundedRoom(t *testing.T) {
	const records = 1 << 18
	var p profile.Profile
	for range records {
		p.Samples = append(p.Samples, profile.Sample{At: 1, Count: 1})
		p.CompactIfGrown()
	}
	if p.Len() > records/2 || p.Total() != records {
		t.Errorf("%d records count %v", p.Len(), p.Total())
	}
}
