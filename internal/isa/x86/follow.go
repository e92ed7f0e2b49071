package x86

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/gobolt/gobolt/internal/isa"
)

const (
	rax isa.RegisterSet = 1 << iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	r8
	r9
	r12to15 isa.RegisterSet = 0xf000
)

// convention is that of the System V ABI.
var convention = isa.Convention{First: rdi, Second: rsi, Arguments: rdi | rsi | rdx | rcx | r8 | r9, Preserved: rbx | rbp | r12to15, Result: rax}

// Receive implements isa.Reader.
func (Arch) Receive(code []byte) (holders isa.Holders, use isa.AddressUse) {
	inst, err := operandsOf(code)
	if err != nil {
		return holders, isa.Passed
	}
	switch mem, _ := inst.Args[1].(x86asm.Mem); inst.Op {
	case x86asm.ADD, x86asm.SUB:
		use = isa.Offset
	case x86asm.LEA:
		if mem.Base != x86asm.RIP && (mem.Base != 0 || mem.Index != 0) {
			use = isa.Offset
		}
	case x86asm.MOV:
	default:
		return holders, isa.Passed
	}
	return holders, max(use, assign(&holders, inst.Args[0], true))
}

// Carry implements isa.Reader.
func (Arch) Carry(code []byte, h *isa.Holders) isa.AddressUse {
	inst, err := operandsOf(code)
	if err != nil || inst.Op == x86asm.NOP {
		return isa.Passed
	}
	use := access(&inst, h)
	destination, source := inst.Args[0], inst.Args[1]
	switch inst.Op {
	case x86asm.LEA:
		assign(h, destination, use != isa.Passed)
		if mem, _ := source.(x86asm.Mem); use == isa.Read && (mem.Disp == 1 || int32(mem.Disp) == -1) {
			return isa.Stepped
		}
		return min(use, isa.Offset)
	case x86asm.MOV:
		return max(use, assign(h, destination, holds(h, source)))
	case x86asm.ADD, x86asm.SUB, x86asm.INC, x86asm.DEC:
		if holds(h, destination) || holds(h, source) {
			assign(h, destination, true)
			if source == nil || source == x86asm.Imm(1) {
				return max(use, isa.Stepped)
			}
			return max(use, isa.Offset)
		}
	case x86asm.TEST, x86asm.AND:
		// C++ marks a pointer to a virtual member by its lowest bit, and the other edge is not for a function's address.
		if source == x86asm.Imm(1) && h.Registers&anyRegisterBit(destination) != 0 {
			*h = isa.Holders{}
		}
	case x86asm.CMP, x86asm.PUSH:
	case x86asm.MUL, x86asm.DIV, x86asm.IDIV, x86asm.CQO, x86asm.CDQ, x86asm.CDQE, x86asm.RDTSC, x86asm.CPUID, x86asm.SYSCALL, x86asm.CMPXCHG:
		h.Set(rax|rdx, false)
	case x86asm.IMUL:
		if source == nil {
			h.Set(rax|rdx, false)
		} else {
			assign(h, destination, false)
		}
	default:
		if x86asm.CMOVA <= inst.Op && inst.Op <= x86asm.CMOVS {
			assign(h, destination, holds(h, destination) || holds(h, source))
		} else {
			assign(h, destination, false)
		}
	}
	return use
}

// access says whether the instruction's memory operand is built from a holder.
func access(inst *x86asm.Inst, h *isa.Holders) isa.AddressUse {
	for _, arg := range inst.Args {
		mem, isMemory := arg.(x86asm.Mem)
		switch {
		case !isMemory || h.Registers&(registerBit(mem.Base)|registerBit(mem.Index)) == 0:
		case mem.Index != 0 || mem.Segment == x86asm.DS: // the latter is the source of a string instruction
			return isa.Indexed
		default:
			return isa.Read
		}
	}
	return isa.Passed
}

func holds(h *isa.Holders, operand x86asm.Arg) bool {
	return h.Registers&registerBit(operand) != 0 || h.IsSpilled(spillOf(operand))
}

// assign records that an operand now holds the address, or something else.
func assign(h *isa.Holders, operand x86asm.Arg, isAddress bool) isa.AddressUse {
	if mem, _ := operand.(x86asm.Mem); mem.Base == x86asm.RIP && isAddress {
		return isa.Stored
	}
	if spill := spillOf(operand); spill.Base != 0 {
		h.SetSpill(spill, isAddress)
	}
	h.Set(anyRegisterBit(operand), isAddress && registerBit(operand) != 0)
	return isa.Passed
}

func spillOf(operand x86asm.Arg) isa.Spill {
	if mem, _ := operand.(x86asm.Mem); mem.Index == 0 {
		return isa.Spill{Base: registerBit(mem.Base) & (rsp | rbp), Offset: int32(mem.Disp)}
	}
	return isa.Spill{}
}

// registerBit returns the bit of a 32- or 64-bit general register, and 0 for any other operand.
func registerBit(arg x86asm.Arg) isa.RegisterSet {
	switch reg, _ := arg.(x86asm.Reg); {
	case x86asm.EAX <= reg && reg <= x86asm.R15L:
		return 1 << (reg - x86asm.EAX)
	case x86asm.RAX <= reg && reg <= x86asm.R15:
		return 1 << (reg - x86asm.RAX)
	}
	return 0
}

// anyRegisterBit is registerBit for registers of any size.
func anyRegisterBit(arg x86asm.Arg) isa.RegisterSet {
	switch reg, _ := arg.(x86asm.Reg); {
	case x86asm.AL <= reg && reg <= x86asm.BL:
		return 1 << (reg - x86asm.AL)
	case x86asm.AH <= reg && reg <= x86asm.R15B:
		return 1 << (reg - x86asm.AH)
	case x86asm.AX <= reg && reg <= x86asm.R15W:
		return 1 << (reg - x86asm.AX)
	}
	return registerBit(arg)
}
