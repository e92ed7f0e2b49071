package addrmap

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
)

// A function at 0x100 gets a probe before its first block and a longer call
// in it. That block's jump is gone, and the second block is aligned.
func probed() *Map {
	f := Fragment{OutRange: addr.OutRange{Start: 0x900, End: 0x920}, Owner: 0x100}
	f.SetSpans([]Span{
		{Kind: Added, In: 0x100, Out: 0x900, OutSize: 7},
		{Kind: Copied, In: 0x100, InSize: 4, Out: 0x907, OutSize: 4, Lead: 7},
		{Kind: Remade, In: 0x104, InSize: 5, Out: 0x90b, OutSize: 6},
		{Kind: Remade, In: 0x109, InSize: 2, Out: 0x911},
		{Kind: Padding, In: 0x10b, Out: 0x911, OutSize: 7},
		{Kind: Copied, In: 0x10b, InSize: 8, Out: 0x918, OutSize: 8},
	})
	m := New([]Fragment{f})
	m.Vacated = []addr.Range{{Start: 0x100, End: 0x113}}
	return m
}

func TestEnd(t *testing.T) {
	for in, want := range map[addr.In]addr.Out{0x100: 0x100, 0x102: 0x909, 0x109: 0x911, 0x10b: 0x911, 0x113: 0x920, 0x114: 0x114} {
		if got := probed().End(in); got != want {
			t.Errorf("End(%s) = %s, want %s", in, got, want)
		}
	}
}

func TestEntryOrigin(t *testing.T) {
	for out, want := range map[addr.Out]addr.In{0x8ff: 0x8ff, 0x900: 0x100, 0x903: 0x100, 0x909: 0x102, 0x90d: 0x104, 0x913: 0x10b, 0x91f: 0x112, 0x920: 0x920} {
		if got := probed().EntryOrigin(out); got != want {
			t.Errorf("EntryOrigin(%s) = %s, want %s", out, got, want)
		}
	}
}

func TestOutputOfRanges(t *testing.T) {
	call := addr.Range{Start: 0x104, End: 0x109}
	x := probed().IndexRanges(func(r addr.Range) bool { return r == call })
	for _, c := range []struct {
		name    string
		in      addr.Range
		want    []addr.OutRange
		touches bool
	}{
		{"a block has its probe", addr.Range{Start: 0x100, End: 0x104}, []addr.OutRange{{Start: 0x900, End: 0x90b}}, true},
		{"the inside of a block has not", addr.Range{Start: 0x101, End: 0x103}, []addr.OutRange{{Start: 0x908, End: 0x90a}}, true},
		{"a call's last byte stays its last", addr.Range{Start: 0x108, End: 0x109}, []addr.OutRange{{Start: 0x910, End: 0x911}}, true},
		{"a jump that is gone", addr.Range{Start: 0x109, End: 0x10b}, nil, true},
		{"across the end", addr.Range{Start: 0x110, End: 0x118}, []addr.OutRange{{Start: 0x113, End: 0x118}, {Start: 0x91d, End: 0x920}}, true},
		{"from zero", addr.Range{End: 0x100}, []addr.OutRange{{End: 0x100}}, false},
		{"empty", addr.Range{Start: 0x200, End: 0x200}, nil, false},
	} {
		if got := Coalesce(x.AppendOutput(nil, c.in)); !slices.Equal(got, c.want) || x.Touches(c.in) != c.touches {
			t.Errorf("%s: got %x and %t, want %x and %t", c.name, got, x.Touches(c.in), c.want, c.touches)
		}
	}
}

func TestOldCodeThatStaysIsOutputToo(t *testing.T) {
	m := probed()
	m.Vacated = nil
	m.Forwarders = []addr.Range{{Start: 0x100, End: 0x105}}
	got := Coalesce(m.IndexRanges(nil).AppendOutput(nil, addr.Range{Start: 0x10c, End: 0x10e}))
	if want := []addr.OutRange{{Start: 0x10c, End: 0x10e}, {Start: 0x919, End: 0x91b}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	if !m.IsForwarder(0x100) || m.IsForwarder(0x101) {
		t.Error("only the start of a forwarder is its jump")
	}
	for start, want := range map[addr.In]bool{0xfc: false, 0xfd: true, 0x104: true, 0x105: false} {
		if got := m.IsOldCodeGone(addr.Range{Start: start, End: start + 4}); got != want {
			t.Errorf("IsOldCodeGone of 4 bytes at %s = %t", start, got)
		}
	}
}

func TestRedirects(t *testing.T) {
	m := swapped()
	m.PublicThunks[0x50] = 0x800
	got := m.Redirects(slices.Values([]addr.In{0x50, 0x60, 0x100, 0x110, 0x111, 0x112}))
	if want := (Redirects{{0x800, 0x50}, {0x900, 0x112}, {0x90a, 0x100}, {0x91a, 0x110}}); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	if got.Origin(0x90a) != 0x100 || got.Origin(0x60) != 0x60 {
		t.Errorf("0x90a came from %s, and 0x60 from %s", got.Origin(0x90a), got.Origin(0x60))
	}
}

// shuffled moves random blocks of the input in random order into several
// fragments. Some get a probe or padding before them, and some a new jump.
func shuffled(random *rand.Rand) (m *Map, moved addr.Range) {
	start := windowSize - addr.In(random.IntN(250)) // so that most lie in two windows of a RangeIndex
	moved = addr.Range{Start: start, End: start}
	var blocks []addr.Range
	for range 30 {
		b := addr.Range{Start: moved.End, End: moved.End + 3 + addr.In(random.IntN(9))}
		blocks = append(blocks, b)
		moved.End = b.End
	}
	random.Shuffle(len(blocks), func(i, j int) { blocks[i], blocks[j] = blocks[j], blocks[i] })
	var fragments []Fragment
	at := addr.Out(0x9000)
	for group := range slices.Chunk(blocks, 1+random.IntN(10)) {
		f := Fragment{OutRange: addr.OutRange{Start: at}, Owner: moved.Start, Index: len(fragments)}
		var spans []Span
		add := func(s Span) {
			s.Out = at
			at += addr.Out(s.OutSize)
			if s.InSize+s.OutSize > 0 {
				spans = append(spans, s)
			}
		}
		for _, b := range group {
			probe, jump := 4*random.Uint32N(2), 2*random.Uint32N(2)
			body := uint32(b.Size()) - jump
			add(Span{Kind: Padding, In: b.Start, OutSize: random.Uint32N(2)})
			add(Span{Kind: Added, In: b.Start, OutSize: probe})
			add(Span{Kind: Copied, In: b.Start, InSize: body, OutSize: body, Lead: uint8(probe)})
			add(Span{Kind: Remade, In: b.Start + addr.In(body), InSize: jump, OutSize: jump * random.Uint32N(3)})
		}
		f.End = at
		f.SetSpans(spans)
		fragments = append(fragments, f)
		at += addr.Out(random.IntN(3))
	}
	m = New(fragments)
	m.Vacated = []addr.Range{moved}
	return m, moved
}

func TestReverseQueriesUndoForwardOnes(t *testing.T) {
	for seed := range uint64(100) {
		m, moved := shuffled(rand.New(rand.NewPCG(seed, 0)))
		for a := moved.Start; a < moved.End; a++ {
			s, _ := m.SpanAt(a)
			if s.IsDeleted() {
				continue
			}
			if f, i := m.Locate(m.Exact(a)); f == nil || f.Span(i) != s {
				t.Fatalf("seed %d: %s went to %s, which is in another span", seed, a, m.Exact(a))
			}
			want := a
			if s.Kind == Remade {
				want = s.In
			}
			if exact, entry := s.Origin(m.Exact(a)), m.EntryOrigin(m.Entry(a)); exact != want || entry != want {
				t.Fatalf("seed %d: %s comes back as %s and %s", seed, a, exact, entry)
			}
		}
	}
}

// However the input is cut into ranges, each byte of the output belongs to
// exactly one: to that with the address which the byte stands for.
func TestRangesPartitionTheOutput(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		m, moved := shuffled(random)
		x := m.IndexRanges(func(addr.Range) bool { return false })
		var all []addr.OutRange
		var size uint64
		for start := moved.Start; start < moved.End; {
			in := addr.Range{Start: start, End: min(moved.End, start+1+addr.In(random.IntN(30)))}
			start = in.End
			for _, out := range x.AppendOutput(nil, in) {
				all = append(all, out)
				size += out.Size()
				for a := out.Start; a < out.End; a++ {
					f, i := m.Locate(a)
					if f == nil {
						t.Fatalf("seed %d: %x got %s, which is not moved code", seed, in, a)
					}
					if s := f.Span(i); !in.Contains(s.Origin(a)) {
						t.Fatalf("seed %d: %x got %s, which stands for %s", seed, in, a, s.Origin(a))
					}
				}
			}
		}
		var want []addr.OutRange
		var wantSize uint64
		for _, f := range m.Fragments {
			want = append(want, f.OutRange)
			wantSize += f.Size()
		}
		if got := Coalesce(all); size != wantSize || !slices.Equal(got, Coalesce(want)) {
			t.Fatalf("seed %d: the ranges have %d of %d bytes, and cover %x", seed, size, wantSize, got)
		}
	}
}
