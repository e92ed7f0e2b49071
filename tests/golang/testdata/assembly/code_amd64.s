#include "textflag.h"

DATA table<>+0(SB)/8, $·one(SB)
DATA table<>+8(SB)/8, $·two(SB)
GLOBL table<>(SB), RODATA, $16

TEXT ·one(SB), NOSPLIT, $0
	MOVQ $1, AX
	RET

TEXT ·two(SB), NOSPLIT, $0
	MOVQ $2, AX
	RET

TEXT ·first(SB), NOSPLIT, $0-8
	MOVQ $10, ret+0(FP)
	RET

TEXT ·second(SB), NOSPLIT, $0-8
	JMP ·first(SB)

TEXT ·viaTable(SB), NOSPLIT, $0-16
	MOVQ i+0(FP), CX
	LEAQ table<>(SB), AX
	MOVQ (AX)(CX*8), AX
	CALL AX
	MOVQ AX, ret+8(FP)
	RET

// The constant behind the return reads as a call to somewhere far away.
TEXT ·embedded(SB), NOSPLIT|NOFRAME, $0-8
	BYTE $0x48; BYTE $0x8b; BYTE $0x05; LONG $6 // mov 6(%rip), %rax
	MOVQ AX, ret+0(FP)
	RET
	QUAD $0x9090907f001000e8

TEXT ·tail(SB), NOSPLIT, $0-16
	JMP ·double(SB)
