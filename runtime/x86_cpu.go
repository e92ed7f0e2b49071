package runtime

import (
	"slices"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// x86CPU is the cpu for x86-64. It keeps rcx and r11 for itself.
type x86CPU struct{ *x86Code }

var (
	x86Registers = [...]int16{
		arg0: x86.REG_DI, arg1: x86.REG_SI, arg2: x86.REG_DX, arg3: x86.REG_R10, arg4: x86.REG_R8, arg5: x86.REG_R9,
		kept0: x86.REG_BX, kept1: x86.REG_BP, kept2: x86.REG_R12, kept3: x86.REG_R13, kept4: x86.REG_R14, kept5: x86.REG_R15,
		result: x86.REG_AX, stack: x86.REG_SP,
	}
	x86Operations = [...]obj.As{plus: x86.AADDQ, minus: x86.ASUBQ, times: x86.AIMULQ, and: x86.AANDQ, or: x86.AORQ, xor: x86.AXORQ, shiftRight: x86.ASHRQ}
	x86Jumps      = [...]obj.As{equal: x86.AJEQ, unequal: x86.AJNE, below: x86.AJCS, atLeast: x86.AJCC, less: x86.AJLT}
	x86Loads      = [...]obj.As{bits8: x86.AMOVBLZX, bits32: x86.AMOVL, bits64: x86.AMOVQ}
	x86Stores     = [...]obj.As{bits8: x86.AMOVB, bits32: x86.AMOVL, bits64: x86.AMOVQ}

	x86SystemCalls = [...]imm{
		sysClose: 3, sysFallocate: 285, sysFlock: 73, sysFstat: 5, sysFstatat: 262, sysFtruncate: 77, sysGetpid: 39,
		sysMadvise: 28, sysMmap: 9, sysMunmap: 11, sysOpenat: 257, sysPipe2: 293, sysPread: 17, sysPrlimit: 302,
		sysPwrite: 18, sysRead: 0, sysSigprocmask: 14, sysSigtimedwait: 128, sysUnlinkat: 263, sysVmsplice: 278, sysWrite: 1,
		sysGetrusage: 98, sysMprotect: 10, sysMremap: 25, sysGetaffinity: 204, sysRseq: 334,
		sysExecve: 59, sysFutex: 202, sysGettid: 186, sysKill: 62, sysNanosleep: 35, sysSigaction: 13, sysSigreturn: 15, sysTgkill: 234,
	}
)

func x86Operand(o operand) obj.Addr {
	if r, ok := o.(reg); ok {
		return register(x86Registers[r])
	}
	return immediate(int64(o.(imm)))
}

func (c x86CPU) abi() linuxABI {
	return linuxABI{openNoFollow: 0x20000, statMode: 24, statLinks: 16, contextMask: 296}
}

func (c x86CPU) jumpIf(a reg, is relation, b operand, to label) {
	c.emit(x86.ACMPQ, x86Operand(a), x86Operand(b))
	c.emitBranch(x86Jumps[is], to)
}

func (c x86CPU) set(dst reg, src operand) {
	if src != dst {
		c.emit(x86.AMOVQ, x86Operand(src), x86Operand(dst))
	}
}

func (c x86CPU) compute(dst reg, op operation, src operand) {
	from := x86Operand(src)
	if op == shiftRight && from.Type == obj.TYPE_REG {
		c.emit(x86.AMOVQ, from, register(x86.REG_CX))
		from = register(x86.REG_CX)
	}
	c.emit(x86Operations[op], from, x86Operand(dst))
}

func (c x86CPU) constant(dst reg, value uint64) { c.loadConstant(x86Registers[dst], value) }

func (c x86CPU) address(dst reg, of addr.Out) { c.loadAddress(x86Registers[dst], of) }

func (c x86CPU) text(dst reg, s string) { c.loadText(x86Registers[dst], s) }

func (c x86CPU) load(dst, base reg, offset int64, w width) {
	c.emit(x86Loads[w], memory(x86Registers[base], offset), x86Operand(dst))
}

func (c x86CPU) store(base reg, offset int64, src reg, w width) {
	c.emit(x86Stores[w], x86Operand(src), memory(x86Registers[base], offset))
}

func (c x86CPU) atomicAdd(at, amount reg) {
	c.locked(x86.AADDQ, x86Operand(amount), memory(x86Registers[at], 0))
}

func (c x86CPU) claim(at, value reg) {
	c.set(result, imm(0))
	c.locked(x86.ACMPXCHGQ, x86Operand(value), memory(x86Registers[at], 0))
}

func (c x86CPU) syscall(number systemCall) {
	c.set(result, x86SystemCalls[number])
	c.plain(x86.ASYSCALL)
}

func (c x86CPU) labelAddress(dst reg, of label) {
	c.emit(x86.ALEAQ, c.elsewhere(obj.TYPE_MEM), x86Operand(dst))
	c.later(func(code []byte, end int64) { isa.Rel32.Put(code[end-4:], of.Pc-end) })
}

func (c x86CPU) landing() {
	c.bytes(0xf3, 0x0f, 0x1e, 0xfa) // endbr64
}

func (c x86CPU) function(frameSize int64, body func()) {
	// r11 is for callImport. With the return address and the six others, it aligns the stack.
	kept, onward := append(slices.Clip(x86Registers[kept0:kept5+1]), x86.REG_R11), c.newLabel()
	c.saveRegisters(kept...)
	c.lowerStack(frameSize)
	body()
	c.lowerStack(-frameSize)
	c.restoreRegisters(kept...)
	c.jumpIf(goOnTo, unequal, imm(0), onward)
	c.plain(obj.ARET)
	c.mark(onward)
	c.emit(obj.AJMP, obj.Addr{}, x86Operand(goOnTo))
}

func (c x86CPU) callImport(target reg, _ addr.Out) {
	// mold's PLT entries put their number in r11, and lazy binding goes by that.
	const pushed = 7 * wordSize
	c.emit(x86.AMOVQ, memory(x86.REG_SP, c.stackDepth()-pushed), obj.Addr{Type: obj.TYPE_REG, Reg: x86.REG_R11})
	c.emit(obj.ACALL, obj.Addr{}, x86Operand(target))
}
