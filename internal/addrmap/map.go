// Package addrmap is the finished map from input addresses to output
// addresses. It is all that the tables know about the new layout.
package addrmap

import (
	"cmp"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
)

// Span is a stretch of output code and the input that it stands for.
type Span struct {
	In      addr.In
	Out     addr.Out
	InSize  uint32
	OutSize uint32
	Kind    Kind
	// Lead is the number of added bytes before Out that belong to it: control
	// that went to In now goes there.
	Lead uint16
	// Depth is how much lower the stack pointer is in it than the input has it at In.
	Depth uint16
}

// Kind is how a span's output relates to its input.
type Kind uint8

// The kinds.
const (
	Copied  Kind = iota // byte for byte, but for fields that hold addresses
	Remade              // a jump, a call or padding, now in another form or gone
	Added               // has no input; In is the address whose machine state holds in it
	Padding             // added for alignment
)

// InRange is the input that the span covers.
func (s *Span) InRange() addr.Range { return addr.Range{Start: s.In, End: s.In + addr.In(s.InSize)} }

// OutRange is the output that the span covers.
func (s *Span) OutRange() addr.OutRange {
	return addr.OutRange{Start: s.Out, End: s.Out + addr.Out(s.OutSize)}
}

// Fragment is moved code that lies together in the output.
type Fragment struct {
	addr.OutRange
	Spans []Span // in output order, with no gaps
	// Owner is the input address of the function, or first part, that it came from.
	Owner addr.In
	// Piece is 0 for the fragment with the entry, and counts those split from it.
	Piece int
	// Whole says that it is one stretch of the input, moved as it was.
	Whole bool
	// Gate says that it is none of Owner's code, but runs before it.
	Gate bool
}

// Map says where all code went. Addresses that it does not know stay as they are.
type Map struct {
	// Fragments are in output order.
	Fragments []Fragment
	// Vacated are the ranges, in order, whose old code is gone.
	Vacated []addr.Range
	// Forwarders are the ranges, in order, where old code that stays now jumps to its new copy.
	Forwarders []addr.Range
	// Identities are the moved places whose old address is still the one that pointers hold.
	Identities map[addr.In]bool
	// Gates are where direct calls and jumps to some functions go first. Those in PublicGates are also the function's address.
	Gates, PublicGates map[addr.In]addr.Out

	spans []*Span
	index addr.Index
}

// New returns a map in which the fragments moved.
func New(fragments []Fragment) *Map {
	m := &Map{Fragments: fragments, Identities: map[addr.In]bool{}, Gates: map[addr.In]addr.Out{}, PublicGates: map[addr.In]addr.Out{}}
	slices.SortFunc(m.Fragments, func(a, b Fragment) int { return cmp.Compare(a.Start, b.Start) })
	count := 0
	for i := range fragments {
		count += len(fragments[i].Spans)
	}
	starts := make([]addr.In, 0, count)
	m.spans = make([]*Span, 0, count)
	for i := range fragments {
		for j := range fragments[i].Spans {
			if s := &fragments[i].Spans[j]; s.InSize > 0 {
				m.spans, starts = append(m.spans, s), append(starts, s.In)
			}
		}
	}
	m.index = addr.NewIndex(starts)
	return m
}

// SpanAt returns the span that covers an input address, or nil if that did not move.
func (m *Map) SpanAt(a addr.In) *Span {
	if rank := m.index.Rank(a); rank >= 0 {
		if s := m.spans[m.index.Item(rank)]; a-s.In < addr.In(s.InSize) {
			return s
		}
	}
	return nil
}

// Exact returns where the byte at a is now.
func (m *Map) Exact(a addr.In) addr.Out { return m.SpanAt(a).exact(a) }

func (s *Span) exact(a addr.In) addr.Out {
	switch {
	case s == nil:
		return a.Unmoved()
	case s.Kind == Copied:
		return s.Out + addr.Out(a-s.In)
	}
	return s.Out
}

// Entry returns where control that went to a must go now.
func (m *Map) Entry(a addr.In) addr.Out {
	s := m.SpanAt(a)
	if s != nil && a == s.In {
		return s.Out - addr.Out(s.Lead)
	}
	return s.exact(a)
}

// Pointer returns the new value of a pointer to a. A function has one address
// for the whole process, which is the old one unless all pointers to it are rewritten.
func (m *Map) Pointer(a addr.In) addr.Out {
	if m.Identities[a] {
		return a.Unmoved()
	}
	if gate, has := m.PublicGates[a]; has {
		return gate
	}
	return m.Entry(a)
}

// Transfer returns where a direct call or jump to a goes now.
func (m *Map) Transfer(a addr.In) addr.Out {
	if gate, has := m.Gates[a]; has {
		return gate
	}
	return m.Entry(a)
}

// IsVacated reports whether the old code at a is gone.
func (m *Map) IsVacated(a addr.In) bool {
	i := sort.Search(len(m.Vacated), func(i int) bool { return m.Vacated[i].End > a })
	return i < len(m.Vacated) && m.Vacated[i].Start <= a
}

// FragmentsIn returns the fragments that start in r.
func (m *Map) FragmentsIn(r addr.OutRange) []Fragment {
	from := func(a addr.Out) int {
		return sort.Search(len(m.Fragments), func(i int) bool { return m.Fragments[i].Start >= a })
	}
	return m.Fragments[from(r.Start):from(r.End)]
}

// FragmentAt returns the fragment that holds an output address, or nil.
func (m *Map) FragmentAt(a addr.Out) *Fragment {
	i := sort.Search(len(m.Fragments), func(i int) bool { return m.Fragments[i].End > a })
	if i < len(m.Fragments) && m.Fragments[i].Start <= a {
		return &m.Fragments[i]
	}
	return nil
}
