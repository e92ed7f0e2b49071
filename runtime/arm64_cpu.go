package runtime

import (
	"math"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/arm64"

	"github.com/gobolt/gobolt/internal/addr"
)

// arm64CPU is the cpu for AArch64. It keeps arm64Spare and arm64Status for itself.
type arm64CPU struct{ *arm64Code }

var (
	arm64Registers = [...]int16{
		arg0: arm64.REG_R0, arg1: arm64.REG_R1, arg2: arm64.REG_R2, arg3: arm64.REG_R3, arg4: arm64.REG_R4, arg5: arm64.REG_R5,
		kept0: arm64.REG_R10, kept1: arm64.REG_R11, kept2: arm64.REG_R12, kept3: arm64.REG_R13, kept4: arm64.REG_R14, kept5: arm64.REG_R15,
		result: arm64.REG_R9, stack: arm64.REGSP,
	}
	arm64Operations = [...]obj.As{plus: arm64.AADD, minus: arm64.ASUB, times: arm64.AMUL, and: arm64.AAND, or: arm64.AORR, xor: arm64.AEOR, shiftRight: arm64.ALSR}
	arm64Jumps      = [...]obj.As{equal: arm64.ABEQ, unequal: arm64.ABNE, below: arm64.ABLO, atLeast: arm64.ABHS, less: arm64.ABLT}
	arm64Moves      = [...]obj.As{bits8: arm64.AMOVBU, bits32: arm64.AMOVWU, bits64: arm64.AMOVD}

	arm64SystemCalls = [...]imm{
		sysClose: 57, sysFallocate: 47, sysFlock: 32, sysFstat: 80, sysFstatat: 79, sysFtruncate: 46, sysGetpid: 172,
		sysMadvise: 233, sysMmap: 222, sysMunmap: 215, sysOpenat: 56, sysPipe2: 59, sysPread: 67, sysPrlimit: 261,
		sysPwrite: 68, sysRead: 63, sysSigprocmask: 135, sysSigtimedwait: 137, sysUnlinkat: 35, sysVmsplice: 75, sysWrite: 64,
		sysGetrusage: 165, sysMprotect: 226, sysMremap: 216,
		sysExecve: 221, sysFutex: 98, sysGettid: 178, sysKill: 129, sysNanosleep: 101, sysSigaction: 134, sysSigreturn: 139, sysTgkill: 131,
	}
)

func (c arm64CPU) abi() linuxABI {
	return linuxABI{openNoFollow: 0x8000, statMode: 16, statLinks: 20, contextMask: 40}
}

// operand puts an immediate above limit, or a negative one, in arm64Spare.
func (c arm64CPU) operand(o operand, limit imm) obj.Addr {
	if i, ok := o.(imm); ok && 0 <= i && i <= limit {
		return arm64Immediate(int64(i))
	}
	if r, ok := o.(reg); ok {
		return register(arm64Registers[r])
	}
	c.move(arm64Spare, o)
	return register(arm64Spare)
}

func (c arm64CPU) move(dst int16, src operand) {
	switch i, ok := src.(imm); {
	case !ok:
		c.emit(arm64.AMOVD, register(arm64Registers[src.(reg)]), register(dst))
	case -math.MaxUint16 <= i && i <= math.MaxUint16:
		c.emit(arm64.AMOVD, arm64Immediate(int64(i)), register(dst))
	default:
		c.loadNumber(dst, 64, c.with(addr.Out(i)))
	}
}

func (c arm64CPU) jumpIf(a reg, is relation, b operand, to label) {
	c.emit(arm64.ACMP, c.operand(b, arm64MaxAddend), obj.Addr{})
	c.last.Reg = arm64Registers[a]
	c.emitBranch(arm64Jumps[is], to)
}

func (c arm64CPU) set(dst reg, src operand) {
	if src != dst {
		c.move(arm64Registers[dst], src)
	}
}

func (c arm64CPU) compute(dst reg, op operation, src operand) {
	limits := [...]imm{plus: arm64MaxAddend, minus: arm64MaxAddend, shiftRight: 63}
	c.emit(arm64Operations[op], c.operand(src, limits[op]), register(arm64Registers[dst]))
}

func (c arm64CPU) constant(dst reg, value uint64) {
	c.loadNumber(arm64Registers[dst], 64, c.with(addr.Out(value)))
}

func (c arm64CPU) address(dst reg, of addr.Out) { c.loadAddress(arm64Registers[dst], c.with(of)) }

func (c arm64CPU) text(dst reg, s string) { c.loadAddress(arm64Registers[dst], c.withText(s)) }

func (c arm64CPU) load(dst, base reg, offset int64, w width) {
	c.emit(arm64Moves[w], memory(arm64Registers[base], offset), register(arm64Registers[dst]))
}

func (c arm64CPU) store(base reg, offset int64, src reg, w width) {
	c.emit(arm64Moves[w], register(arm64Registers[src]), memory(arm64Registers[base], offset))
}

func (c arm64CPU) atomicAdd(at, amount reg) {
	c.addAtomically(arm64Registers[at], register(arm64Registers[amount]))
}

func (c arm64CPU) claim(at, value reg) {
	retry, taken := c.here(), c.newLabel()
	c.emit(arm64.ALDXR, memory(arm64Registers[at], 0), register(arm64Registers[result]))
	c.branchOn(arm64.ACBNZ, arm64Registers[result], taken)
	c.storeExclusive(arm64Registers[value], arm64Registers[at], retry)
	c.mark(taken)
}

func (c arm64CPU) syscall(number systemCall) {
	c.move(arm64.REG_R8, arm64SystemCalls[number])
	c.emit(arm64.ASVC, obj.Addr{}, obj.Addr{})
	c.set(result, arg0)
}

func (c arm64CPU) labelAddress(dst reg, of label) { c.loadLabel(arm64Registers[dst], of) }

func (c arm64CPU) landing() { c.word(arm64MarkJumpOrCall) }

func (c arm64CPU) function(frameSize int64, body func()) {
	frameRecord, onward := []int16{arm64.REG_R29, arm64.REG_R30}, c.newLabel()
	c.saveRegisters(frameRecord)
	c.lowerStack(frameSize)
	body()
	c.lowerStack(-frameSize)
	c.restoreRegisters(frameRecord)
	c.jumpIf(goOnTo, unequal, imm(0), onward)
	c.set(arg0, result)
	c.emit(obj.ARET, obj.Addr{}, register(arm64.REG_R30))
	c.mark(onward)
	c.move(arm64.REG_R16, goOnTo) // a function's landing mark takes a jump only through x16 or x17
	c.jumpThrough(arm64.REG_R16)
}

func (c arm64CPU) callImport(target reg, slot addr.Out) {
	c.loadAddress(arm64.REG_R16, c.with(slot)) // lazy binding goes by this
	c.emit(obj.ACALL, obj.Addr{}, memory(arm64Registers[target], 0))
	c.set(result, arg0)
}
