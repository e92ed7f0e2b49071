package arm64

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
)

const (
	instSize = 4
	// pageSize is the unit of adrp, whatever pages the system has.
	pageSize = 4096
)

// word is an instruction. Its methods go by the encodings in the Arm Architecture Reference Manual, chapter C4.
type word uint32

// register is the number of a general register. 31 is the stack pointer or zero, by instruction.
type register uint8

const (
	ip0          register = 16 // any call may change it
	framePointer register = 29
	linkRegister register = 30
	spOrZero     register = 31
)

// Instructions with all their operands 0, and whole ones.
const (
	opB     word = 0x14000000
	opBL    word = 0x94000000
	opADR   word = 0x10000000
	opADRP  word = 0x90000000
	opAdd   word = 0x91000000 // xd, xn, #immediate
	opAddX  word = 0x8b000000 // xd, xn, xm
	opBR    word = 0xd61f0000
	opBLR   word = 0xd63f0000
	opRET   word = 0xd65f0000
	nop     word = 0xd503201f
	btiC    word = 0xd503245f
	paciasp word = 0xd503233f
	pacibsp word = 0xd503237f
	brk0    word = 0xd4200000
	lldFill word = 0xd4d4d4d4
	// unallocated is what lies past the end of code.
	unallocated word = 0x02000000
)

// wordAt returns the instruction at an offset.
func wordAt(code []byte, offset int) word {
	if offset+instSize > len(code) {
		return unallocated
	}
	return word(binary.LittleEndian.Uint32(code[offset:]))
}

func (w word) put(b []byte) { binary.LittleEndian.PutUint32(b, uint32(w)) }

func assemble(words ...word) []byte {
	code := make([]byte, len(words)*instSize)
	for i, w := range words {
		w.put(code[i*instSize:])
	}
	return code
}

func (w word) bits(low, count uint) uint32 { return uint32(w) >> low & (1<<count - 1) }
func (w word) bit(n uint) bool             { return w>>n&1 != 0 }

func (w word) withBits(low, count uint, value uint32) word {
	mask := word(1<<count-1) << low
	return w&^mask | word(value)<<low&mask
}

func (w word) rd() register { return register(w.bits(0, 5)) } // or rt
func (w word) rn() register { return register(w.bits(5, 5)) }
func (w word) r2() register { return register(w.bits(10, 5)) }
func (w word) rm() register { return register(w.bits(16, 5)) } // or rs

func (w word) with(rd, rn register) word { return w | word(rd) | word(rn)<<5 }

func signed(value uint32, count uint) int64 { return int64(value) << (64 - count) >> (64 - count) }

func fitsSigned(value int64, count uint) bool { return signed(uint32(value), count) == value }

func (w word) isB() bool             { return w&0xfc000000 == opB }
func (w word) isBL() bool            { return w&0xfc000000 == opBL }
func (w word) isBCond() bool         { return w&0xff000000 == 0x54000000 } // bc.cond too
func (w word) isCompareBranch() bool { return w&0x7e000000 == 0x34000000 }
func (w word) isTestBranch() bool    { return w&0x7e000000 == 0x36000000 }
func (w word) isRegisterBranch() bool {
	return w&0xfe1f0000 == 0xd61f0000
}
func (w word) isADR() bool         { return w&0x9f000000 == opADR }
func (w word) isADRP() bool        { return w&0x9f000000 == opADRP }
func (w word) isLiteralLoad() bool { return w&0x3b000000 == 0x18000000 }
func (w word) isAddLow() bool      { return w&0xffc00000 == opAdd }
func (w word) isMoveWide() bool    { return w&0xdf800000 == 0xd2800000 } // movz or movk of 64 bits
func (w word) isLoadStore() bool   { return w&0x0a000000 == 0x08000000 }
func (w word) isVector() bool      { return w.bit(26) } // of a load or store
func (w word) isOffsetAccess() bool {
	return w&0x3b000000 == 0x39000000
}
func (w word) isPairAccess() bool { return w&0x3a000000 == 0x28000000 }

// isMove tells a copy of rm, of 32 or 64 bits.
func (w word) isMove() bool { return w&0x7fe0ffe0 == 0x2a0003e0 }

// accessScale is the logarithm of the size of an access with an unsigned offset.
func (w word) accessScale() uint32 {
	if w.isVector() && w.bit(23) {
		return 4
	}
	return w.bits(30, 2)
}

// low returns the offset of an addition or of an access.
func (w word) low() addr.In {
	if w.isOffsetAccess() {
		return addr.In(w.bits(10, 12) << w.accessScale())
	}
	return addr.In(w.bits(10, 12))
}

// distanceBits returns where a branch or a literal load has its distance, in instructions.
func (w word) distanceBits() (low, count uint) {
	switch {
	case w.isB() || w.isBL():
		return 0, 26
	case w.isTestBranch():
		return 5, 14
	}
	return 5, 19
}

// target returns what a PC-relative instruction names.
func (w word) target(at addr.In) addr.In {
	switch split := signed(w.bits(5, 19)<<2|w.bits(29, 2), 21); {
	case w.isADRP():
		return at&^(pageSize-1) + addr.In(split*pageSize)
	case w.isADR():
		return at + addr.In(split)
	case w.hasSignerDistance():
		return w.signer(at)
	}
	low, count := w.distanceBits()
	return at + addr.In(signed(w.bits(low, count), count)*instSize)
}

// aimed returns a PC-relative instruction with another distance in bytes, and whether that fits.
func (w word) aimed(distance int64) (word, bool) {
	if w.isADRP() {
		distance /= pageSize
	}
	if w.isADR() || w.isADRP() {
		return w.withBits(5, 19, uint32(distance>>2)).withBits(29, 2, uint32(distance)), fitsSigned(distance, 21)
	}
	if w.hasSignerDistance() {
		back := -distance / instSize
		return w.withBits(5, 16, uint32(back)), distance%instSize == 0 && 0 <= back && back < 1<<16
	}
	low, count := w.distanceBits()
	return w.withBits(low, count, uint32(distance/instSize)), distance%instSize == 0 && fitsSigned(distance/instSize, count)
}
