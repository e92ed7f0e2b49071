package addrmap

import (
	"iter"

	"github.com/gobolt/gobolt/internal/addr"
)

// Stretch is output code over which a table's value does not change.
type Stretch[Value any] struct {
	addr.OutRange
	Value Value
	Span  Span
}

// Carry takes a table that gives values to input ranges, such as unwind rules
// or source lines, and yields the same values for the spans' output, in order.
// valueAt returns the value at an address, and the first later address at which
// it may be another.
func Carry[Value any](spans iter.Seq[Span], valueAt func(addr.In) (Value, addr.In)) iter.Seq[Stretch[Value]] {
	return func(yield func(Stretch[Value]) bool) {
		for s := range spans {
			rest := s.OutRange()
			for at := s.In; rest.Size() > 0; {
				value, until := valueAt(at)
				out := rest
				if s.Kind == Copied && uint64(until-at) < rest.Size() {
					out.End = out.Start + addr.Out(until-at)
				}
				if !yield(Stretch[Value]{out, value, s}) {
					return
				}
				rest.Start = out.End
				at = until
			}
		}
	}
}
