#include "textflag.h"

DATA table<>+0(SB)/8, $·one(SB)
DATA table<>+8(SB)/8, $·two(SB)
GLOBL table<>(SB), RODATA, $16

TEXT ·one(SB), NOSPLIT, $0
	MOVD $1, R0
	RET

TEXT ·two(SB), NOSPLIT, $0
	MOVD $2, R0
	RET

TEXT ·first(SB), NOSPLIT, $0-8
	MOVD $10, R0
	MOVD R0, ret+0(FP)
	RET

TEXT ·second(SB), NOSPLIT, $0-8
	JMP ·first(SB)

TEXT ·viaTable(SB), NOSPLIT, $16-16
	MOVD i+0(FP), R1
	MOVD $table<>(SB), R0
	MOVD (R0)(R1<<3), R0
	CALL (R0)
	MOVD R0, ret+8(FP)
	RET

// The assembler puts this constant in a pool, where its halves read as a call and as the address of a page.
TEXT ·embedded(SB), NOSPLIT, $0-8
	VMOVD $0x9000002094000100, V0
	FMOVD F0, ret+0(FP)
	RET

TEXT ·tail(SB), NOSPLIT, $0-16
	JMP ·double(SB)
