// A range of functions whose two ends are labels inside filler, as valgrind's trampolines are. Code is told by lying in it.
//
// build: gcc -O2 bfd pie|nopie
// moves: main
// stays: inside
#include "asm.h"

HIDDEN const char *inside(void);
HIDDEN long offset_in_range(const char *), range_size(void);

TEXT(R"(
.fill 8, 2, 0x0b0f
.Lfirst:
.fill 8, 2, 0x0b0f
FUNC inside
  push %rbx
  .cfi_adjust_cfa_offset 8
  call where
  pop %rbx
  .cfi_adjust_cfa_offset -8
  ret
END inside
.fill 8, 2, 0x0b0f
.Llast:
.fill 8, 2, 0x0b0f
FUNC range_size
  lea .Lfirst(%rip), %rcx
  lea .Llast(%rip), %rax
  sub %rcx, %rax
  ret
END range_size
FUNC offset_in_range
  lea .Lfirst(%rip), %rcx
  mov %rdi, %rax
  sub %rcx, %rax
  ret
END offset_in_range
)");

HIDDEN KEEP const char *where(void) { return __builtin_return_address(0); }

int main(void) {
  EXPECT((unsigned long)offset_in_range(inside()) < range_size(), 1);
  return 0;
}
