package addrmap

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
)

// swapped is a function at 0x100 whose two blocks changed places. The first
// ended in a jump that is gone, and the second now needs one.
func swapped() *Map {
	f := Fragment{OutRange: addr.OutRange{Start: 0x900, End: 0x91a}, Owner: 0x100}
	f.SetSpans([]Span{
		{Kind: Copied, In: 0x112, InSize: 8, Out: 0x900, OutSize: 8},
		{Kind: Added, In: 0x11a, Out: 0x908, OutSize: 2},
		{Kind: Copied, In: 0x100, InSize: 0x10, Out: 0x90a, OutSize: 0x10},
		{Kind: Remade, In: 0x110, InSize: 2, Out: 0x91a},
	})
	return New([]Fragment{f})
}

func TestEntryAndPointer(t *testing.T) {
	m := swapped()
	for in, want := range map[addr.In]addr.Out{0xff: 0xff, 0x100: 0x90a, 0x10f: 0x919, 0x111: 0x91a, 0x112: 0x900, 0x11a: 0x11a} {
		if got := m.Entry(in); got != want {
			t.Errorf("Entry(%s) = %s, want %s", in, got, want)
		}
	}
	m.Identities[0x100] = true
	if m.Pointer(0x100) != 0x100 || m.Pointer(0x112) != 0x900 {
		t.Errorf("pointers go to %s and %s; only the identity must stay", m.Pointer(0x100), m.Pointer(0x112))
	}
}

func TestCarryCutsSpansWhereTheValueChanges(t *testing.T) {
	// The value is the address rounded down to 8.
	valueAt := func(a addr.In) (addr.In, addr.In) { return a &^ 7, a&^7 + 8 }
	var got [][3]uint64
	for s := range Carry(swapped().Fragments[0].Spans, valueAt) {
		got = append(got, [3]uint64{uint64(s.Start), uint64(s.End), uint64(s.Value)})
	}
	want := [][3]uint64{{0x900, 0x906, 0x110}, {0x906, 0x908, 0x118}, {0x908, 0x90a, 0x118}, {0x90a, 0x912, 0x100}, {0x912, 0x91a, 0x108}}
	if !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestLookUpPassesOverProbes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var spans []Span
	in, out := addr.In(0x1000), addr.Out(0x9000)
	for range 500 {
		s := Span{In: in, Out: out, OutSize: 1 + random.Uint32N(4)}
		s.InSize = s.OutSize
		if random.IntN(2) == 0 {
			s.Kind, s.In, s.InSize = Added, addr.In(0x1000+random.IntN(500)), 0
		}
		spans = append(spans, s)
		in = in + addr.In(s.InSize)
		out = out + addr.Out(s.OutSize)
	}
	f := Fragment{OutRange: addr.OutRange{Start: 0x9000, End: out}, Owner: 0x1000}
	f.SetSpans(spans)
	m := New([]Fragment{f})
	for _, want := range spans {
		for a := want.In; a < want.InRange().End; a++ {
			if got, moved := m.SpanAt(a); !moved || got != want {
				t.Fatalf("SpanAt(%s) = %+v, want %+v", a, got, want)
			}
		}
	}
	if m.Moved(0xfff) || m.Moved(in) {
		t.Error("code beside the fragment moved")
	}
}
