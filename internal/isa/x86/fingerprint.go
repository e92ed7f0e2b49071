package x86

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/isa"
)

// leastAddress is the smallest operand that may be an address.
const leastAddress = 1 << 16

// Fingerprint implements isa.Reader.
func (Arch) Fingerprint(code []byte, inst *isa.Inst) (placeless, operation uint64) {
	var w window
	copy(w[:], code[:inst.Len])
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

	if inst.Field != isa.NoField {
		clear(w[inst.FieldOffset:][:inst.Field.Size()])
	}
	for _, operand := range [...][]byte{w[inst.DispOffset:][:inst.DispSize], w[inst.ImmOffset:][:inst.ImmSize]} {
		if len(operand) >= 4 && binary.LittleEndian.Uint32(operand)+leastAddress >= 2*leastAddress {
			clear(operand)
		}
	}
	return binary.LittleEndian.Uint64(w[:]) + 31*binary.LittleEndian.Uint64(w[8:]), uint64(op + 1)
}
