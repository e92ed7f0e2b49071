package cursor

import (
	"encoding/binary"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
)

// Encoding is a DW_EH_PE byte: a value form, an application that says what the
// value counts from, and a flag for indirection.
type Encoding uint8

// The value forms.
const (
	AbsPtr  Encoding = 0x00 // as wide as a pointer; also the absolute application
	ULEB128 Encoding = 0x01
	UData2  Encoding = 0x02
	UData4  Encoding = 0x03
	UData8  Encoding = 0x04
	Signed  Encoding = 0x08 // as wide as a pointer
	SLEB128 Encoding = 0x09
	SData2  Encoding = 0x0a
	SData4  Encoding = 0x0b
	SData8  Encoding = 0x0c
)

// The applications.
const (
	PCRel   Encoding = 0x10
	TextRel Encoding = 0x20
	DataRel Encoding = 0x30
	FuncRel Encoding = 0x40
	Aligned Encoding = 0x50 // absolute, after padding to a pointer's alignment
)

const (
	// Indirect marks a pointer to a slot that holds the real address.
	Indirect Encoding = 0x80
	// Omit stands for a pointer that is not there.
	Omit Encoding = 0xff
)

// Form is e without its application and indirection.
func (e Encoding) Form() Encoding { return e & 0x0f }

// Application is e without its value form and indirection.
func (e Encoding) Application() Encoding { return e & 0x70 }

// Indirect reports whether the pointer names a slot that holds the real address.
func (e Encoding) Indirect() bool { return e != Omit && e&Indirect != 0 }

// Valid reports whether e is a defined encoding.
func (e Encoding) Valid() bool {
	switch {
	case e == Omit:
		return true
	case e.Application() >= Aligned:
		return e&^Indirect == Aligned
	}
	return e.Form()&^Signed <= UData8
}

// Size is the number of bytes in a value, or 0 if that varies or e is Omit.
func (e Encoding) Size(pointerSize int) int {
	switch e.Form() {
	case AbsPtr, Signed:
		return pointerSize
	case UData2, SData2:
		return 2
	case UData4, SData4:
		return 4
	case UData8, SData8:
		return 8
	}
	return 0
}

// Bases holds the input addresses that relative pointers count from.
type Bases struct {
	Section, Text, Data, Func addr.In
	PointerSize               int
}

// OutBases holds the output addresses that relative pointers count from.
// Section is the address of the first byte of the buffer being written.
type OutBases struct {
	Section, Text, Data, Func addr.Out
	PointerSize               int
}

func origin[A ~uint64](e Encoding, pc, text, data, fn A) A {
	switch e.Application() {
	case PCRel:
		return pc
	case TextRel:
		return text
	case DataRel:
		return data
	case FuncRel:
		return fn
	}
	return 0
}

// Pointer reads an encoded pointer. Omit reads nothing and gives 0. A stored 0
// is the null pointer whatever the application, as in libgcc. For an indirect
// encoding the result is the address of the slot.
func (c *Cursor) Pointer(enc Encoding, b Bases) addr.In {
	if enc == Omit {
		return 0
	}
	if !enc.Valid() {
		c.Failf("unknown pointer encoding %#x", uint8(enc))
		return 0
	}
	pc := b.Section + addr.In(c.off)
	if enc.Application() == Aligned {
		c.Skip(uint64(addr.AlignUp(pc, uint64(b.PointerSize)) - pc))
	}
	var v uint64
	switch enc.Form() {
	case ULEB128:
		v = c.ULEB()
	case SLEB128:
		v = uint64(c.SLEB())
	default:
		size := enc.Size(b.PointerSize)
		v = extend(c.Uint(size), size, enc)
	}
	if v == 0 {
		return 0
	}
	return origin(enc, pc, b.Text, b.Data, b.Func) + addr.In(v)
}

// extend widens the low size bytes of v as enc's form asks.
func extend(v uint64, size int, enc Encoding) uint64 {
	unused := uint(64 - 8*size)
	if enc&Signed != 0 {
		return uint64(int64(v<<unused) >> unused)
	}
	return v << unused >> unused
}

// AppendPointer appends what Pointer reads back as target. It fails if the
// encoding cannot express target at this place.
func AppendPointer(buf []byte, order binary.AppendByteOrder, enc Encoding, target addr.Out, b OutBases) ([]byte, error) {
	if enc == Omit {
		return buf, nil
	}
	if !enc.Valid() {
		return nil, fmt.Errorf("unknown pointer encoding %#x", uint8(enc))
	}
	pc := b.Section + addr.Out(len(buf))
	if enc.Application() == Aligned {
		buf = append(buf, make([]byte, addr.AlignUp(pc, uint64(b.PointerSize))-pc)...)
	}
	var v uint64
	if target != 0 {
		v = uint64(target - origin(enc, pc, b.Text, b.Data, b.Func))
	}
	size := enc.Size(b.PointerSize)
	switch {
	case v == 0 && target != 0: // would read back as null
	case enc.Form() == ULEB128:
		return AppendULEB(buf, v), nil
	case enc.Form() == SLEB128:
		return AppendSLEB(buf, int64(v)), nil
	case extend(v, size, enc) != v:
	case size == 2:
		return order.AppendUint16(buf, uint16(v)), nil
	case size == 4:
		return order.AppendUint32(buf, uint32(v)), nil
	case size == 8:
		return order.AppendUint64(buf, v), nil
	}
	return nil, fmt.Errorf("pointer at %v cannot express %v in encoding %#x", pc, target, uint8(enc))
}
