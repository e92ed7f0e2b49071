#define STEP ADD $1, R0
#define LEAVE RET
#define CONSTANTS WORD $0; WORD $0; WORD $0x03020100; WORD $0x07060504
#define FRAME 16
#define CALL_WITH_40(word, result) MOVD $40, R0; MOVD word, R1; CALL (R1); MOVD R0, result

#include "code.h"
