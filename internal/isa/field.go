package isa

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
)

// Size is the number of bytes that the field takes.
func (f Field) Size() int {
	switch f {
	case NoField:
		return 0
	case Rel8:
		return 1
	case Rel64, Abs64, Relaxed:
		return 8
	}
	return 4
}

// Relative reports whether the field's value depends on its own place.
func (f Field) Relative() bool { return Rel8 <= f && f <= Rel64 || Packed <= f && f <= Page }

// IsInteger reports whether Get, Put and Shift work on the field.
func (f Field) IsInteger() bool { return f < Packed }

// Short reports whether the field reaches only its own neighbourhood.
func (f Field) Short() bool { return f == Rel8 || f == PackedShort }

// Get returns the integer at the start of b.
func (f Field) Get(b []byte) int64 {
	switch f {
	case Rel8:
		return int64(int8(b[0]))
	case Rel64, Abs64:
		return int64(binary.LittleEndian.Uint64(b))
	case Abs32:
		return int64(binary.LittleEndian.Uint32(b))
	}
	return int64(int32(binary.LittleEndian.Uint32(b)))
}

// Address returns what the field at the start of b names, given that it lies at an address.
// A distance counts from the start of the field, as in tables and relocations.
func (f Field) Address(b []byte, at addr.In) addr.In {
	if f.Relative() {
		return at + addr.In(f.Get(b))
	}
	return addr.In(f.Get(b))
}

// Put stores an integer at the start of b, and reports whether it fits.
func (f Field) Put(b []byte, value int64) bool {
	switch f.Size() {
	case 1:
		b[0] = byte(value)
	case 4:
		binary.LittleEndian.PutUint32(b, uint32(value))
	case 8:
		binary.LittleEndian.PutUint64(b, uint64(value))
	}
	return f.Get(b) == value
}

// Shift changes the integer at the start of b by as much as its target moved,
// less its own move if it is relative, and reports whether it still fits.
func (f Field) Shift(b []byte, place, target Move) bool {
	value := f.Get(b) + target.Shift()
	if f.Relative() {
		value -= place.Shift()
	}
	return f.Put(b, value)
}
