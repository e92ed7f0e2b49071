// Each machine defines the macros. STEP and LEAVE both take four bytes.

#include "textflag.h"

DATA entry<>(SB)/8, $named<>(SB)
GLOBL entry<>(SB), NOPTR, $8
DATA inner<>(SB)/8, $enteredByAssembly<>+4(SB)
GLOBL inner<>(SB), NOPTR, $8
DATA ·middle(SB)/8, $enteredByGo<>+4(SB)
GLOBL ·middle(SB), NOPTR, $8
DATA ·middles+0(SB)/8, $enteredByTable<>+4(SB)
DATA ·middles+8(SB)/8, $enteredByTable<>+12(SB)
GLOBL ·middles(SB), NOPTR, $16
DATA ·row(SB)/8, $enteredByDistance<>(SB)
GLOBL ·row(SB), NOPTR, $8
DATA ·records+8(SB)/8, $callbacks<>(SB)
DATA ·records+16(SB)/8, $1
DATA ·records+24(SB)/8, $callbacks<>(SB)
GLOBL ·records(SB), NOPTR, $32
DATA ·constants(SB)/8, $blob<>+9(SB)
GLOBL ·constants(SB), NOPTR, $8

TEXT blob<>(SB), NOSPLIT|NOFRAME, $0
	CONSTANTS

TEXT named<>(SB), NOSPLIT|NOFRAME, $0
	STEP; LEAVE

TEXT enteredByAssembly<>(SB), NOSPLIT|NOFRAME, $0
	STEP; STEP; LEAVE

TEXT enteredByGo<>(SB), NOSPLIT|NOFRAME, $0
	STEP; STEP; STEP; LEAVE

TEXT enteredByTable<>(SB), NOSPLIT|NOFRAME, $0
	STEP; STEP; STEP; STEP; LEAVE

TEXT enteredByDistance<>(SB), NOSPLIT|NOFRAME, $0
	STEP; STEP; LEAVE

TEXT callbacks<>(SB), NOSPLIT|NOFRAME, $0
	STEP; LEAVE
	STEP; STEP; LEAVE

TEXT ·callAt(SB), NOSPLIT, $FRAME-16
	CALL_WITH_40(address+0(FP), ret+8(FP))
	RET

TEXT ·viaEntry(SB), NOSPLIT, $FRAME-8
	CALL_WITH_40(entry<>(SB), ret+0(FP))
	RET

TEXT ·viaMiddle(SB), NOSPLIT, $FRAME-8
	CALL_WITH_40(inner<>(SB), ret+0(FP))
	RET
