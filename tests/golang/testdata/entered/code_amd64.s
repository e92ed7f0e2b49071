#define STEP ADDQ $1, AX
#define LEAVE RET; BYTE $0x90; BYTE $0x90; BYTE $0x90
#define CONSTANTS QUAD $0x0f0f0f0f0f0f0f0f; QUAD $0x0706050403020100
#define FRAME 0
#define CALL_WITH_40(word, result) MOVQ $40, AX; MOVQ word, CX; CALL CX; MOVQ AX, result

#include "code.h"
