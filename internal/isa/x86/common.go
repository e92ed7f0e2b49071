package x86

import (
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

// x86asm takes many times as long as Decode. The few forms that make up most compiled code are
// therefore taken apart here: moves and arithmetic on 32 and 64 bits, with no prefix but REX.

// arithmetic has the operations in the order of their opcodes, and of the digit that selects them.
var arithmetic = [8]x86asm.Op{x86asm.ADD, x86asm.OR, x86asm.ADC, x86asm.SBB, x86asm.AND, x86asm.SUB, x86asm.XOR, x86asm.CMP}

// The bits of REX that extend the numbers of registers.
const rexBase, rexIndex, rexReg = 1, 2, 4

// operandsOf returns an instruction of which only Op, Args and MemBytes are sure to be set.
func operandsOf(code []byte) (x86asm.Inst, error) {
	var inst x86asm.Inst
	if decodeCommon(code, &inst) {
		return inst, nil
	}
	return x86asm.Decode(code, 64)
}

// decodeCommon sets Op, Args and MemBytes as disassemble does, and reports whether the instruction has one of the common forms.
func decodeCommon(code []byte, inst *x86asm.Inst) bool {
	if len(code) < maxInstLen {
		return false
	}
	r := operandReader{rest: code, first: x86asm.EAX, size: 4}
	if code[0]&0xf0 == 0x40 {
		r.rex = r.byte()
	}
	if r.rex&rexWide != 0 {
		r.first, r.size = x86asm.RAX, 8
	}
	op := r.byte()
	digit := r.rest[0] >> 3 & 7
	reg := r.register(r.first, digit, rexReg)
	switch {
	case op < 0x40 && op&7 == 1:
		inst.Op, inst.Args = arithmetic[op>>3], x86asm.Args{r.modRM(), reg}
	case op < 0x40 && op&7 == 3:
		inst.Op, inst.Args = arithmetic[op>>3], x86asm.Args{reg, r.modRM()}
	case op&0xf8 == 0x50:
		inst.Op, inst.Args = x86asm.PUSH, x86asm.Args{r.register(x86asm.RAX, op&7, rexBase)}
	case op&0xf8 == 0x58:
		inst.Op, inst.Args = x86asm.POP, x86asm.Args{r.register(x86asm.RAX, op&7, rexBase)}
	case op == 0x81:
		inst.Op, inst.Args = arithmetic[digit], x86asm.Args{r.modRM(), x86asm.Imm(r.int32())}
	case op == 0x83:
		inst.Op, inst.Args = arithmetic[digit], x86asm.Args{r.modRM(), x86asm.Imm(int8(r.byte()))}
	case op == 0x85:
		inst.Op, inst.Args = x86asm.TEST, x86asm.Args{r.modRM(), reg}
	case op == 0x89:
		inst.Op, inst.Args = x86asm.MOV, x86asm.Args{r.modRM(), reg}
	case op == 0x8b:
		inst.Op, inst.Args = x86asm.MOV, x86asm.Args{reg, r.modRM()}
	case op == 0x8d && !namesRegister(r.rest[0]):
		r.size = 0
		inst.Op, inst.Args = x86asm.LEA, x86asm.Args{reg, r.modRM()}
	case op&0xf8 == 0xb8 && r.size == 4:
		inst.Op, inst.Args = x86asm.MOV, x86asm.Args{r.register(r.first, op&7, rexBase), x86asm.Imm(r.int32())}
	case op == 0xc7 && digit == 0:
		inst.Op, inst.Args = x86asm.MOV, x86asm.Args{r.modRM(), x86asm.Imm(r.int32())}
	default:
		return false
	}
	inst.MemBytes = r.memBytes
	return true
}

// operandReader reads the bytes of an instruction in turn.
type operandReader struct {
	rest []byte
	rex  byte
	// first is the first register that has the operands' size.
	first          x86asm.Reg
	size, memBytes int
}

func (r *operandReader) byte() byte {
	b := r.rest[0]
	r.rest = r.rest[1:]
	return b
}

func (r *operandReader) int32() int32 {
	value := int32(binary.LittleEndian.Uint32(r.rest))
	r.rest = r.rest[4:]
	return value
}

func (r *operandReader) register(first x86asm.Reg, number, rexBit byte) x86asm.Reg {
	if r.rex&rexBit != 0 {
		number += 8
	}
	return first + x86asm.Reg(number)
}

// modRM reads the operand that may be memory.
func (r *operandReader) modRM() x86asm.Arg {
	const hasSIB, noIndex, noBase = 4, x86asm.RSP, 5
	modRM := r.byte()
	mod, base := modRM>>6, modRM&7
	if namesRegister(modRM) {
		return r.register(r.first, base, rexBase)
	}
	r.memBytes = r.size
	var mem x86asm.Mem
	if base == hasSIB {
		sib := r.byte()
		base, mem.Scale = sib&7, 1<<(sib>>6)
		if index := r.register(x86asm.RAX, sib>>3&7, rexIndex); index != noIndex {
			mem.Index = index
		}
	}
	hasBase := mod != 0 || base != noBase
	if hasBase {
		mem.Base = r.register(x86asm.RAX, base, rexBase)
	} else if namesRIP(modRM) {
		mem.Base = x86asm.RIP
	}
	if mod == 1 {
		mem.Disp = int64(int8(r.byte()))
	} else if mod == 2 || !hasBase {
		mem.Disp = int64(r.int32())
	}
	return mem
}
