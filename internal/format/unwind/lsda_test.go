package unwind

import (
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
)

const (
	// catchLSDA has an LPStart of 0x2000 and one site, whose action catches
	// type 1 and then filters on a list that holds type 2.
	catchLSDA = "\x03\x00\x20\x00\x00\x03\x12\x01\x04" + "\x04\x08\x10\x01" + "\x01\x01\x7f\x00" +
		"\x00\x40\x00\x00\x00\x30\x00\x00" + "\x02\x00"
	// splitLSDA is two headers, the second at offset 12, that share their tables.
	splitLSDA = "\xff\x03\x19\x01\x11" + "\x04\x08\x10\x01\x00\x00\x00" + "\xff\x03\x0d\x01\x05" + "\x82\x00\x02\x00\x00" +
		"\x01\x00" + "\x00\x30\x00\x00"
)

func lsdaRange() addr.Range { return addr.Range{Start: 0x1000, End: 0x1100} }

func parseAt(data string, offset addr.In) (*LSDA, error) {
	return ParseLSDA(section(0x500, []byte(data)), 0x500+offset, lsdaRange())
}

func site(start, end, pad addr.In, action uint64) CallSite {
	return CallSite{addr.Range{Start: start, End: end}, pad, action}
}

func patched(data string, offset int, b byte) string {
	return data[:offset] + string([]byte{b}) + data[offset+1:]
}

func TestExplicitBase(t *testing.T) {
	lsda := must(parseAt(catchLSDA, 0))
	if !lsda.ExplicitBase || !slices.Equal(lsda.Sites, []CallSite{site(0x1004, 0x100c, 0x2010, 1)}) || !lsda.Actions.Absolute() {
		t.Fatalf("got %+v", lsda)
	}
	if types := lsda.Actions.types; len(types) != 2 || types[0].value != 0x3000 || types[1].value != 0x4000 {
		t.Errorf("got types %+v", types)
	}
	for pad, explicit := range map[addr.In]bool{0x1001: false, 0x1000: true, 0x800: false} {
		lsda.Sites[0].Pad = pad
		buf := must(AppendLSDA(nil, 0x7654321, lsdaRange().Unmoved(), outSites(lsda.Sites), lsda.Actions))
		checkLSDARoundTrip(t, lsdaRange(), lsda, buf)
		if (buf[0] != 0xff) != explicit {
			t.Errorf("pad %v: LPStart encoding %#x", pad, buf[0])
		}
	}
}

func TestSharedTables(t *testing.T) {
	for offset, want := range map[addr.In]CallSite{0: site(0x1004, 0x100c, 0x1010, 1), 12: site(0x1002, 0x1004, 0, 0)} {
		if got := must(parseAt(splitLSDA, offset)).Sites; !slices.Equal(got, []CallSite{want}) {
			t.Errorf("header at %v: got %+v", offset, got)
		}
	}
}

func TestMerge(t *testing.T) {
	whole := must(parseAt(catchLSDA, 0))
	filterOnly := must(parseAt(patched(catchLSDA, 12, 3), 0)).Actions
	catchOnly := must(parseAt(patched(catchLSDA, 14, 0), 0)).Actions
	otherType := must(parseAt(patched(catchLSDA, 18, 0x50), 0)).Actions
	for _, pair := range [][2]*Actions{{filterOnly, whole.Actions}, {whole.Actions, filterOnly}, {nil, whole.Actions}, {whole.Actions, nil}} {
		merged, ok := pair[0].Merge(pair[1])
		if !ok {
			t.Fatalf("%+v conflict", pair)
		}
		checkLSDARoundTrip(t, lsdaRange(), whole, must(AppendLSDA(nil, 0x7654321, lsdaRange().Unmoved(), outSites(whole.Sites), merged)))
	}
	for _, other := range []*Actions{catchOnly, otherType} {
		if _, ok := whole.Actions.Merge(other); ok {
			t.Errorf("merged with %+v", other)
		}
	}
}

func TestLSDAErrors(t *testing.T) {
	for want, data := range map[string]string{
		"past the end":           catchLSDA[:12],
		"outside the type table": patched(catchLSDA, 13, 9),
		"truncated":              patched(catchLSDA, 12, 0x70),
		"no usable one":          "\xff\xff\x01\x04\x00\x01\x01\x01\x01\x00",
		"out of order":           "\xff\xff\x01\x08\x04\x04\x00\x00\x06\x04\x00\x00",
	} {
		_, err := parseAt(data, 0)
		wantError(t, err, want)
	}
	for want, bad := range map[string]CallSite{"outside the function": site(0x1000, 0x1101, 0, 0), "unknown action": site(0x1000, 0x1001, 0, 1)} {
		_, err := AppendLSDA(nil, 0, lsdaRange().Unmoved(), outSites([]CallSite{bad}), nil)
		wantError(t, err, want)
	}
}

func FuzzLSDA(f *testing.F) {
	f.Add(catchLSDA)
	f.Add(splitLSDA)
	f.Add(patched(catchLSDA, 16, 0x7d)) // the actions form a cycle
	f.Fuzz(func(t *testing.T, data string) {
		lsda, err := parseAt(data, 0)
		if err != nil {
			return
		}
		if buf, err := AppendLSDA(nil, 0x7654321, lsdaRange().Unmoved(), outSites(lsda.Sites), lsda.Actions); err == nil {
			checkLSDARoundTrip(t, lsdaRange(), lsda, buf)
		}
	})
}
