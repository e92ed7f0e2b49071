package x86

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/gobolt/gobolt/internal/isa"
)

// followLimit is how many instructions FollowAddress looks at.
const followLimit = 12

// FollowAddress implements isa.Reader. It watches the registers that hold the
// address until they are overwritten or control leaves the straight line.
func (a Arch) FollowAddress(code []byte) isa.AddressUse {
	var holders uint16 // a bit for each general register
	for n := 0; n < followLimit && (n == 0 || holders != 0); n++ {
		var shape isa.Inst
		a.Decode(code, 0, &shape)
		if shape.Flow != isa.Plain && shape.Flow != isa.Nop && shape.Flow != isa.Branch && shape.Flow != isa.LandingMark {
			break
		}
		inst, err := x86asm.Decode(code[:shape.Len], 64)
		code = code[shape.Len:]
		if err != nil || shape.Flow != isa.Plain {
			continue
		}
		var use isa.AddressUse
		if n == 0 {
			use, holders = firstUse(&inst, &shape)
		} else {
			use, holders = laterUse(&inst, holders)
		}
		if use != isa.Passed {
			return use
		}
	}
	return isa.Passed
}

// firstUse looks at the instruction that names the address.
func firstUse(inst *x86asm.Inst, shape *isa.Inst) (isa.AddressUse, uint16) {
	switch inst.Op {
	case x86asm.ADD, x86asm.SUB:
		return isa.Offset, 0
	case x86asm.LEA:
		if mem, _ := inst.Args[1].(x86asm.Mem); shape.Field == isa.NoField && (mem.Base != 0 || mem.Index != 0) {
			return isa.Offset, 0
		}
		return isa.Passed, registerBit(inst.Args[0])
	case x86asm.MOV:
		return isa.Passed, registerBit(inst.Args[0])
	}
	return isa.Passed, 0
}

func laterUse(inst *x86asm.Inst, holders uint16) (isa.AddressUse, uint16) {
	for _, arg := range inst.Args {
		if mem, ok := arg.(x86asm.Mem); ok && holders&(registerBit(mem.Base)|registerBit(mem.Index)) != 0 {
			if inst.Op == x86asm.LEA {
				return isa.Offset, 0
			}
			return isa.Read, 0
		}
	}
	destination, source := registerBit(inst.Args[0]), registerBit(inst.Args[1])
	switch inst.Op {
	case x86asm.ADD, x86asm.SUB, x86asm.INC, x86asm.DEC:
		if holders&(destination|source) != 0 {
			return isa.Offset, 0
		}
	case x86asm.CMP, x86asm.TEST, x86asm.PUSH:
		return isa.Passed, holders
	case x86asm.MOV:
		if holders&source != 0 {
			return isa.Passed, holders | destination
		}
	}
	return isa.Passed, holders &^ destination
}

// registerBit returns the bit of a 32- or 64-bit general register, and 0 for any other operand.
func registerBit(arg x86asm.Arg) uint16 {
	switch reg, _ := arg.(x86asm.Reg); {
	case x86asm.EAX <= reg && reg <= x86asm.R15L:
		return 1 << (reg - x86asm.EAX)
	case x86asm.RAX <= reg && reg <= x86asm.R15:
		return 1 << (reg - x86asm.RAX)
	}
	return 0
}
