// Package addr gives the three kinds of position in a rewrite distinct types,
// so that mixing them up is a compile error.
package addr

import "fmt"

// In is a virtual address in the input file.
type In uint64

// Out is a virtual address in the output file.
type Out uint64

// Offset is a position in a file.
type Offset uint64

func (a In) String() string  { return fmt.Sprintf("%#x", uint64(a)) }
func (a Out) String() string { return fmt.Sprintf("%#x", uint64(a)) }

// Unmoved is the output address of something that stays where it is.
func (a In) Unmoved() Out { return Out(a) }

// Range is the input addresses from Start up to, but without, End.
type Range struct{ Start, End In }

// Size is the number of bytes in r.
func (r Range) Size() uint64 { return uint64(r.End - r.Start) }

// Contains reports whether a lies in r.
func (r Range) Contains(a In) bool { return r.Start <= a && a < r.End }

// Overlaps reports whether r and o share a byte.
func (r Range) Overlaps(o Range) bool { return r.Start < o.End && o.Start < r.End }

// Unmoved is the output range of bytes that stay where they are.
func (r Range) Unmoved() OutRange { return OutRange{Out(r.Start), Out(r.End)} }

// OutRange is the output addresses from Start up to, but without, End.
type OutRange struct{ Start, End Out }

// Size is the number of bytes in r.
func (r OutRange) Size() uint64 { return uint64(r.End - r.Start) }

// Contains reports whether a lies in r.
func (r OutRange) Contains(a Out) bool { return r.Start <= a && a < r.End }

// AlignUp rounds v up to a multiple of align, which is zero or a power of two.
func AlignUp[T ~uint64](v T, align uint64) T {
	if align == 0 {
		return v
	}
	return (v + T(align-1)) &^ T(align-1)
}
