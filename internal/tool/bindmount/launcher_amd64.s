#include "go_asm.h"
#include "textflag.h"

// loop is copied into the launcher, so it may refer to no symbol. BX is the step, and R12 the state.
TEXT loop<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ $(const_dataAddress+const_listOffset), BX
	MOVQ (BX), BX
	XORQ R12, R12

try:
	CMPQ  R12, step_State(BX)
	JNE   next
	MOVQ  step_Number(BX), AX
	MOVQ  (step_Args+0)(BX), DI
	MOVQ  (step_Args+8)(BX), SI
	MOVQ  (step_Args+16)(BX), DX
	MOVQ  (step_Args+24)(BX), R10
	MOVQ  (step_Args+32)(BX), R8
	SYSCALL
	NEGQ  AX
	JEQ   next
	JGT   change
	MOVQ  step_IfPositive(BX), AX
	TESTQ AX, AX
	JEQ   next

change:
	MOVQ AX, R12

next:
	ADDQ $step__size, BX
	JMP  try

TEXT ·loopCode(SB), NOSPLIT, $0-8
	LEAQ loop<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
