package runtime

import "github.com/gobolt/gobolt/internal/addr"

// cpu is the small register machine that the hook is written for. Each
// instruction set turns its operations into instructions.
type cpu interface {
	newLabel() label
	here() label
	mark(label)
	jump(label)
	// jumpFar goes to the program's code. It may change a register that any call may change.
	jumpFar(addr.Out)
	jumpIf(a reg, is relation, b operand, to label)

	set(dst reg, src operand)
	compute(dst reg, op operation, src operand)
	// constant, address and text take the same room for every value. A text ends with a zero byte.
	constant(dst reg, value uint64)
	address(dst reg, of addr.Out)
	text(dst reg, s string)
	labelAddress(dst reg, of label)

	// load extends with zeros.
	load(dst, base reg, offset int64, w width)
	store(base reg, offset int64, src reg, w width)
	atomicAdd(at, amount reg)
	// claim atomically stores value in the word at an address if that is 0. What it held goes to result.
	claim(at, value reg)

	// syscall takes arg0 and on, and leaves result. Only the kept registers and stack survive it.
	syscall(systemCall)
	abi() linuxABI

	// landing marks a place that an indirect call or jump may reach.
	landing()
	// function puts a frame of the C calling convention around body; its size is a multiple of 16.
	// It returns result if body leaves 0 in goOnTo, and otherwise jumps there with arg0 to arg2.
	function(frameSize int64, body func())
	// callImport calls what a slot of the global offset table held. Only stack survives it.
	callImport(target reg, slot addr.Out)
	// stackDepth is how far the stack pointer is below where it was at the routine's start.
	stackDepth() int64
}

// reg is a 64-bit register.
type reg uint8

const (
	arg0 reg = iota
	arg1
	arg2
	arg3
	arg4
	arg5
	result
	kept0
	kept1
	kept2
	kept3
	kept4
	kept5
	stack // read only

	goOnTo = arg5
)

// imm is a small number that is the same in every plan.
type imm int32

// operand is a reg or an imm.
type operand interface{ isOperand() }

func (reg) isOperand() {}
func (imm) isOperand() {}

type operation uint8

const (
	plus operation = iota
	minus
	times // by a register
	and
	or
	xor
	shiftRight // without sign
)

type relation uint8

const (
	equal relation = iota
	unequal
	below   // without sign
	atLeast // without sign
	less    // with sign
)

// width is the size of a memory access.
type width uint8

const (
	bits8 width = iota
	bits32
	bits64
)
