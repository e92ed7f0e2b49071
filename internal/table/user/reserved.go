package user

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/table"
)

const (
	reservedStart = "__bolt_reserved_start"
	reservedEnd   = "__bolt_reserved_end"
)

// ReservedSpace returns the range that the link left for moved code, which is empty if there is none.
func ReservedSpace(f *input.File) (addr.Range, error) {
	start, end := f.Symbols.Lookup(reservedStart), f.Symbols.Lookup(reservedEnd)
	switch {
	case start == nil && end == nil:
		return addr.Range{}, nil
	case end == nil:
		return addr.Range{}, fmt.Errorf("has %s but no %s; define both or neither", reservedStart, reservedEnd)
	case start == nil:
		return addr.Range{}, fmt.Errorf("has %s but no %s; define both or neither", reservedEnd, reservedStart)
	case end.Value == start.Value:
		return addr.Range{}, fmt.Errorf("the reserved space at %s is empty; leave room between %s and %s", start.Value, reservedStart, reservedEnd)
	case end.Value < start.Value:
		return addr.Range{}, fmt.Errorf("the reserved space is reversed: %s (%s) lies after %s (%s)", reservedStart, start.Value, reservedEnd, end.Value)
	}
	return addr.Range{Start: start.Value, End: end.Value}, nil
}

// readReservedSpace offers what is still unused of that range, if code can run there.
func readReservedSpace(in *table.Input) error {
	r, err := ReservedSpace(in.File)
	if r.Size() == 0 {
		return err
	}
	if s := in.File.SectionAt(r.Start); s == nil || !s.IsCode() || r.End > s.End {
		in.Warnings = append(in.Warnings, "the reserved space is not used, as it does not lie in one section of code")
		return nil
	}
	start := r.Start
	for _, frag := range in.FragmentsIn(r) {
		// An earlier rewrite may have put code there.
		if frag.End > r.Start {
			r.Start = max(r.Start, frag.End)
		}
		frag.Limit = max(frag.End, min(frag.Limit, r.Start))
	}
	// A kernel would name code at the very start after the symbol there.
	if in.TracesByName {
		r.Start = max(r.Start, start+1)
	}
	if r.Start < r.End {
		in.Space = append(in.Space, r)
	}
	return nil
}
