//go:build middle

#include "textflag.h"

// This word names the second instruction of a function.
DATA ·inner(SB)/8, $·twoEntries+2(SB)
GLOBL ·inner(SB), NOPTR, $8

TEXT ·twoEntries(SB), NOSPLIT, $0
	XORL AX, AX
	INCQ AX
	RET

TEXT ·viaMiddle(SB), NOSPLIT, $0-8
	MOVQ $41, AX
	MOVQ ·inner(SB), CX
	CALL CX
	MOVQ AX, ret+0(FP)
	RET
