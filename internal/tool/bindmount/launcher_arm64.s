#include "go_asm.h"
#include "textflag.h"

// loop is copied into the launcher, so it may refer to no symbol. R19 is the step, and R20 the state.
TEXT loop<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $const_dataAddress, R19
	MOVD const_listOffset(R19), R19
	MOVD ZR, R20

try:
	MOVD step_State(R19), R0
	CMP  R0, R20
	BNE  next
	MOVD step_Number(R19), R8
	MOVD (step_Args+0)(R19), R0
	MOVD (step_Args+8)(R19), R1
	MOVD (step_Args+16)(R19), R2
	MOVD (step_Args+24)(R19), R3
	MOVD (step_Args+32)(R19), R4
	SVC
	NEGS R0, R0
	BEQ  next
	BGT  change
	MOVD step_IfPositive(R19), R0
	CBZ  R0, next

change:
	MOVD R0, R20

next:
	ADD $step__size, R19
	B   try

TEXT ·loopCode(SB), NOSPLIT, $0-8
	MOVD $loop<>(SB), R0
	MOVD R0, ret+0(FP)
	RET
