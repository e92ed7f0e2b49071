package x86

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/isa"
)

// leastAddress is the smallest operand that may be an address.
const leastAddress = 1 << 16

// Fingerprint implements isa.Reader.
func (Arch) Fingerprint(code []byte, inst *isa.Inst) (placeless, operation uint64) {
	// Masks are much faster than copying and clearing a few bytes, and then reading them as words.
	raw := code
	if len(raw) < 16 {
		raw = append(make([]byte, 0, 16), code...)[:16]
	}
	kept := firstBytes(inst.Len)
	low, high := binary.LittleEndian.Uint64(raw)&kept.low, binary.LittleEndian.Uint64(raw[8:])&kept.high
	var w window
	binary.LittleEndian.PutUint64(w[:], low)
	binary.LittleEndian.PutUint64(w[8:], high)
	d := decoder{w: &w}
	d.readPrefixes()
	op := int(d.next())
	if op == 0x0f {
		op = escaped | int(d.next())
	}
	switch modRM := w[d.pos]; {
	case 0x50 <= op && op < 0x60, 0x88 <= op && op <= 0x8b: // push, pop and mov come and go with register allocation
		op = -1
	case 0xb0 <= op && op < 0xc0:
		op &^= 7
	case op == 0x81, op == 0x83:
		op = 0x81 | int(modRM&0x38)<<12
	case op == 0x80, op == 0xc1, op == 0xf6, op == 0xf7, op == 0xff:
		op |= int(modRM&0x38) << 12
	}

	drop := func(offset, size uint8) {
		before, through := firstBytes(offset), firstBytes(offset+size)
		low &^= through.low &^ before.low
		high &^= through.high &^ before.high
	}
	if inst.Field != isa.NoField {
		drop(inst.FieldOffset, uint8(inst.Field.Size()))
	}
	if inst.DispSize >= 4 && mayBeAddress(w[inst.DispOffset:]) {
		drop(inst.DispOffset, inst.DispSize)
	}
	if inst.ImmSize >= 4 && mayBeAddress(w[inst.ImmOffset:]) {
		drop(inst.ImmOffset, inst.ImmSize)
	}
	return low + 31*high, uint64(op + 1)
}

func mayBeAddress(operand []byte) bool {
	return binary.LittleEndian.Uint32(operand)+leastAddress >= 2*leastAddress
}

// byteMask selects some of 16 bytes.
type byteMask struct{ low, high uint64 }

// firstBytes selects the first n.
func firstBytes(n uint8) byteMask {
	return byteMask{1<<(8*n) - 1, 1<<(8*(max(n, 8)-8)) - 1}
}
