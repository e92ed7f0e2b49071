// References behind bytes that do not decode and that, read on from their second, swallow the next instruction.
//
// build: gcc -O2 bfd pie|nopie
// moves: main
#include "asm.h"

HIDDEN int calls(void), loads(void);
HIDDEN int (*takes(void))(void), taken(void);

TEXT(R"(
.macro SKIP_UNKNOWN
  lea 2f(%rip), %rcx
  movslq (%rcx), %rax
  add %rcx, %rax
  jmp *%rax
  .byte 0xd5, 0x18, 0x89, 0xc0
1:
  .pushsection .rodata
  .p2align 2
2: .long 1b - 2b
  .popsection
.endm
FUNC calls
  SKIP_UNKNOWN
  call .Lcalled
  ret
END calls
.p2align 4
FUNC takes
  SKIP_UNKNOWN
  lea .Ltaken(%rip), %rax
  ret
END takes
.p2align 4
.Lcalled:
FUNC called
  mov $7, %eax
  ret
END called
.p2align 4
.Ltaken:
FUNC taken
  mov $9, %eax
  ret
END taken
)");

int (*volatile stored)(void) = taken;

int main(void) {
  EXPECT(calls(), 7);
  EXPECT(takes()(), 9);
  EXPECT(takes() == stored, 1);
  return 0;
}
