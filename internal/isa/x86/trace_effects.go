package x86

import (
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// registerSet has a bit for each general register, in encoding order.
type registerSet uint16

const (
	setRAX registerSet = 1 << iota
	setRCX
	setRDX
	setRBX
	setRSP
	setRBP
	setRSI
	setRDI
	setR8
	setR9
	setR10
	setR11

	callerSaved = setRAX | setRCX | setRDX | setRSI | setRDI | setR8 | setR9 | setR10 | setR11
)

// containingRegister is the general register that arg is a part of, if any.
func containingRegister(arg x86asm.Arg) registerSet {
	r, _ := arg.(x86asm.Reg)
	switch {
	case x86asm.AL <= r && r <= x86asm.BL:
		return 1 << (r - x86asm.AL)
	case x86asm.AH <= r && r <= x86asm.R15B:
		return 1 << (r - x86asm.AH) // AH to BH are followed by SPB
	case x86asm.AX <= r && r <= x86asm.R15:
		return 1 << ((r - x86asm.AX) % 16)
	}
	return 0
}

func isReg32(arg x86asm.Arg) bool {
	r, _ := arg.(x86asm.Reg)
	return x86asm.EAX <= r && r <= x86asm.R15L
}

func isReg64(arg x86asm.Arg) bool {
	r, _ := arg.(x86asm.Reg)
	return x86asm.RAX <= r && r <= x86asm.R15
}

// effect is what one instruction does to general registers and memory.
type effect struct {
	op       x86asm.Op // 0 if the operands are not known
	dst, src x86asm.Arg
	target   addr.In // of a RIP-relative operand
	flow     isa.Flow

	writes    registerSet
	storeSize int  // bytes written at dst, if that is memory
	anyStore  bool // may write memory that dst does not describe
	unknown   bool // may write anything
}

func effectOf(code []byte, at addr.In) effect {
	var inst isa.Inst
	Arch{}.Decode(code, at, &inst)
	e := effect{target: inst.Target, flow: inst.Flow}
	switch inst.Flow {
	case isa.Nop, isa.LandingMark, isa.Breakpoint, isa.Branch, isa.Jump, isa.Call, isa.Trap, isa.Halt:
		return e
	}
	var full x86asm.Inst
	ok := decodeCommon(code, &full)
	if !ok {
		full, ok = disassemble(code, &inst)
	}
	if !ok {
		e.anyStore = true
		e.unknown = inst.Flow == isa.Invalid || !sparesGeneralRegisters(code)
		return e
	}
	e.op, e.dst, e.src = full.Op, full.Args[0], full.Args[1]
	if inst.Flow == isa.IndirectCall || inst.Flow == isa.IndirectJump {
		return e
	}
	written, implicit, known := writtenOperands(&full)
	e.writes, e.unknown = implicit, !known
	for _, arg := range full.Args[:written] {
		e.writes |= containingRegister(arg)
	}
	if _, toMemory := e.dst.(x86asm.Mem); toMemory && written > 0 {
		e.storeSize = full.MemBytes
		if e.storeSize == 0 {
			e.storeSize = 64 // the widest vector
		}
	}
	return e
}

// writtenOperands returns how many of the leading operands the instruction may
// write, and the general registers that it writes without naming them.
func writtenOperands(inst *x86asm.Inst) (leading int, implicit registerSet, known bool) {
	name := inst.Op.String()
	switch name {
	case "CMP", "TEST", "BT", "NOP", "PAUSE", "LFENCE", "MFENCE", "SFENCE", "CLC", "STC", "CMC", "CLD", "STD",
		"CLI", "STI", "SAHF", "JRCXZ", "JECXZ", "XEND", "XTEST", "EMMS", "VZEROUPPER", "VZEROALL", "CLFLUSH",
		"LDMXCSR", "VLDMXCSR", "OUT", "WRMSR", "PREFETCHNTA", "PREFETCHT0", "PREFETCHT1", "PREFETCHT2", "PREFETCHW":
		return 0, 0, true
	case "MOV", "MOVZX", "MOVSX", "MOVSXD", "MOVBE", "MOVNTI", "LEA", "ADD", "ADC", "SUB", "SBB", "AND", "OR", "XOR",
		"NOT", "NEG", "INC", "DEC", "SHL", "SHR", "SAR", "ROL", "ROR", "RCL", "RCR", "SHLD", "SHRD", "BSWAP",
		"BSF", "BSR", "BTS", "BTR", "BTC", "LZCNT", "TZCNT", "POPCNT", "CRC32", "RDRAND", "IN", "STMXCSR", "VSTMXCSR",
		"ANDN", "BEXTR", "BLSI", "BLSMSK", "BLSR", "BZHI", "PDEP", "PEXT", "RORX", "SARX", "SHLX", "SHRX":
		return 1, 0, true
	case "XCHG", "XADD", "MULX":
		return 2, 0, true
	case "IMUL":
		if inst.Args[1] != nil {
			return 1, 0, true
		}
		return 0, setRAX | setRDX, true
	case "MUL", "DIV", "IDIV", "RDTSC", "RDMSR", "XGETBV":
		return 0, setRAX | setRDX, true
	case "CBW", "CWDE", "CDQE", "LAHF", "XLATB", "XBEGIN":
		return 0, setRAX, true
	case "CWD", "CDQ", "CQO":
		return 0, setRDX, true
	case "CMPXCHG":
		return 1, setRAX, true
	case "CMPXCHG8B", "CMPXCHG16B":
		return 1, setRAX | setRDX, true
	case "CPUID", "RDTSCP":
		return 0, setRAX | setRBX | setRCX | setRDX, true
	case "SYSCALL":
		return 0, setRAX | setRCX | setR11, true
	case "PUSH", "PUSHFQ", "POPFQ":
		return 0, setRSP, true
	case "POP":
		return 1, setRSP, true
	case "LEAVE":
		return 0, setRSP | setRBP, true
	case "MOVSB", "MOVSW", "MOVSD", "MOVSQ", "CMPSB", "CMPSW", "CMPSD", "CMPSQ":
		return 0, setRCX | setRSI | setRDI, true
	case "STOSB", "STOSW", "STOSD", "STOSQ", "SCASB", "SCASW", "SCASD", "SCASQ":
		return 0, setRCX | setRDI, true
	case "LODSB", "LODSW", "LODSD", "LODSQ":
		return 0, setRAX | setRCX | setRSI, true
	case "LOOP", "LOOPE", "LOOPNE", "PCMPESTRI", "PCMPISTRI", "VPCMPESTRI", "VPCMPISTRI":
		return 0, setRCX, true
	}
	x87 := name[0] == 'F'
	return 1, 0, x87 || isConditionalMove(inst.Op) || strings.HasPrefix(name, "SET") || hasVectorOperand(inst) ||
		strings.HasPrefix(name, "CVT") || strings.HasPrefix(name, "VCVT")
}

func isConditionalMove(op x86asm.Op) bool { return strings.HasPrefix(op.String(), "CMOV") }

func hasVectorOperand(inst *x86asm.Inst) bool {
	for _, arg := range inst.Args {
		if r, ok := arg.(x86asm.Reg); ok && containingRegister(r) == 0 && strings.ContainsRune("MXYZK", rune(r.String()[0])) {
			return true
		}
	}
	return false
}

// sparesGeneralRegisters reports whether an instruction that x86asm does not
// know is a vector instruction outside the opcodes that can write a general register.
func sparesGeneralRegisters(code []byte) bool {
	var w window
	copy(w[:], code)
	d := decoder{w: &w}
	d.readPrefixes()
	var opcodeMap, op byte
	switch rest := w[d.pos:]; {
	case rest[0] == 0xc5:
		opcodeMap, op = 1, rest[2]
	case rest[0] == 0xc4, rest[0] == 0x8f:
		opcodeMap, op = rest[1]&0x1f, rest[3]
	case rest[0] == 0x62:
		opcodeMap, op = rest[1]&7, rest[4]
	case rest[0] == 0x0f && rest[1] == 0x38:
		return rest[2] == 0xcf // gf2p8mulb
	case rest[0] == 0x0f && rest[1] == 0x3a:
		opcodeMap, op = 3, rest[2]
	}
	switch opcodeMap {
	case 1, 5: // conversions to integer, masks, moves and extractions
		return strings.IndexByte("\x2c\x2d\x50\x6c\x6d\x78\x79\x7e\x93\xc5\xd7", op) < 0
	case 2: // cmpccxadd, BMI
		return op < 0xe0
	case 3: // extractions, string indexes, rorx
		return strings.IndexByte("\x14\x15\x16\x17\x61\x63\xf0", op) < 0
	case 9: // TBM, LWP
		return op >= 0x80
	}
	return opcodeMap == 6 || opcodeMap == 8
}
