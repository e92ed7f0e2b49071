package arm64

import "github.com/gobolt/gobolt/internal/addr"

// With PAuth_LR, the address of the instruction that signs a return address is part of the signature.
// An instruction that authenticates names that signer by a distance backwards, or gets its address in
// a register. Code that must also run on older processors puts the hint pacm before the usual
// instructions, and the signer's address in x16.

const (
	pacm      word = 0xd50324ff
	paciasppc word = 0xdac1a3fe
	pacibsppc word = 0xdac1a7fe
	// The forms that are no landing marks.
	pacnbiasppc word = 0xdac183fe
	pacnbibsppc word = 0xdac187fe

	// These have a distance in bits 5 to 20, and bit 21 selects the key.
	opAutSPPC word = 0xf380001f
	opRetSPPC word = 0x5500001f
	// These have a register, and bit 10 selects the key.
	opAutSPPCR word = 0xdac1901e
	opRetSPPCR word = 0xd65f0be0
)

func (w word) isAutSPPC() bool { return w&0xffc0001f == opAutSPPC }
func (w word) isRetSPPC() bool { return w&0xffc0001f == opRetSPPC }

// hasSignerDistance tells the instructions that name their signer themselves.
func (w word) hasSignerDistance() bool { return w.isAutSPPC() || w.isRetSPPC() }

func (w word) signer(at addr.In) addr.In { return at - addr.In(w.bits(5, 16)*instSize) }

// signerRegister returns the register from which an instruction takes the signer's address.
func (w word) signerRegister() (register, bool) {
	switch {
	case w == pacm:
		return ip0, true
	case w&0xfffff81f == opAutSPPCR:
		return w.rn(), true
	case w&0xfffffbe0 == opRetSPPCR:
		return w.rd(), w.rd() != spOrZero // which is retaa or retab
	}
	return 0, false
}

// SignsWithAddress implements isa.ReturnSigning.
func (Arch) SignsWithAddress(code []byte) bool {
	for offset := 0; offset+instSize <= len(code); offset += instSize {
		w := wordAt(code, offset)
		_, takesRegister := w.signerRegister()
		if takesRegister || w.hasSignerDistance() || w == paciasppc || w == pacibsppc || w == pacnbiasppc || w == pacnbibsppc {
			return true
		}
	}
	return false
}

// NamesSigner implements isa.ReturnSigning.
func (Arch) NamesSigner(code []byte) bool {
	if wordAt(code, 0) == nop { // of a pair that the linker relaxed
		code = code[instSize:]
	}
	first := wordAt(code, 0)
	if !first.isADR() && !first.isADRP() && !first.isAddLow() && !first.isMoveWide() {
		return first.hasSignerDistance()
	}
	holder := first.rd()
	const maxDistance = 12
	for n := 1; n < maxDistance; n++ {
		w := wordAt(code, n*instSize)
		if r, takes := w.signerRegister(); takes {
			return r == holder
		}
		goesOnBuilding := w.isAddLow() && w.rn() == holder || w.isMoveWide() && w.bit(29)
		if isControl := w.bits(26, 3) == 0b101 && w != nop; isControl || w == unallocated || w.writes().has(holder) && !goesOnBuilding {
			return false
		}
	}
	return false
}
