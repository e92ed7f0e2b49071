package addrmap

import "github.com/gobolt/gobolt/internal/addr"

// Span is a stretch of output code and the input that it stands for.
type Span struct {
	In      addr.In
	Out     addr.Out
	InSize  uint32
	OutSize uint32
	Kind    Kind
	// Lead is the number of added bytes before Out that belong to it: control
	// that went to In now goes there.
	Lead uint8
	// Depth is how much lower the stack pointer is in it than the input has it at In.
	Depth uint16
}

// Kind is how a span's output relates to its input.
type Kind uint8

// The kinds. The stored map holds their numbers, in two bits.
const (
	Copied  Kind = iota // byte for byte, but for fields that hold addresses
	Remade              // a jump, a call or padding, now in another form or gone
	Added               // a probe, or a jump that the new order needs; In is the address whose machine state holds in it
	Padding             // added for alignment
)

// HasInput reports whether spans of this kind replace code of the input.
func (k Kind) HasInput() bool { return k == Copied || k == Remade }

// IsDeleted reports whether the span is a jump or padding of the input that the output does without.
func (s *Span) IsDeleted() bool { return s.Kind == Remade && s.OutSize == 0 }

// InRange is the input that the span covers.
func (s *Span) InRange() addr.Range { return addr.Range{Start: s.In, End: s.In + addr.In(s.InSize)} }

// OutRange is the output that the span covers.
func (s *Span) OutRange() addr.OutRange {
	return addr.OutRange{Start: s.Out, End: s.Out + addr.Out(s.OutSize)}
}

// Fragment is moved code that lies together in the output. Its spans keep
// their places in it when its range is moved.
type Fragment struct {
	addr.OutRange
	// Owner is the input address of the function, or first fragment, that it came from.
	Owner addr.In
	// Index is 0 for the fragment with the entry, and counts those split from it.
	Index int
	// Whole says that it is one stretch of the input, moved as it was.
	Whole bool
	// EntryThunk says that it is none of Owner's code, but runs before it.
	EntryThunk bool

	spans []packedSpan
}

// packedSpan is a span in half the room, as a large program has many millions.
// It ends where the next begins.
type packedSpan struct {
	in          int32 // from the owner
	out, inSize uint32
	kind        Kind
	lead        uint8
	depth       uint16
}

// SetSpans gives the fragment its spans, which cover it in order, without gaps.
func (f *Fragment) SetSpans(spans []Span) {
	f.spans = make([]packedSpan, len(spans))
	for i := range spans {
		s, to := &spans[i], &f.spans[i]
		to.in, to.out, to.inSize = int32(s.In-f.Owner), uint32(s.Out-f.Start), s.InSize
		to.kind, to.lead, to.depth = s.Kind, s.Lead, s.Depth
	}
}

// Span returns the span at a position.
func (f *Fragment) Span(i int) (s Span) {
	f.Unpack(i, &s)
	return s
}

// Unpack is Span for loops over millions of spans, where copying each would take most of the time.
func (f *Fragment) Unpack(i int, to *Span) {
	s, end := &f.spans[i], uint32(f.End-f.Start)
	if i+1 < len(f.spans) {
		end = f.spans[i+1].out
	}
	to.In, to.Out = f.Owner+addr.In(s.in), f.Start+addr.Out(s.out)
	to.InSize, to.OutSize = s.inSize, end-s.out
	to.Kind, to.Lead, to.Depth = s.kind, s.lead, s.depth
}

// Spans yields the spans in output order.
func (f *Fragment) Spans(yield func(Span) bool) {
	for i := range f.spans {
		if !yield(f.Span(i)) {
			return
		}
	}
}

// SpanCount is the number of spans.
func (f *Fragment) SpanCount() int { return len(f.spans) }
