// Jumps to a label plus a multiple of a stride, as in glibc's memmove.
//
// build: gcc -O2 bfd pie|nopie
// build: clang -O2 lld shared
// moves: strided into_unrolled
#include "asm.h"

HIDDEN int strided(long), into_unrolled(long);

TEXT(R"(
.p2align 4
FUNC strided
  shl $4, %rdi
  lea 1f(%rip), %rax
  add %rdi, %rax
  jmp *%rax
.p2align 4
1:
  mov $100, %eax
  jmp 2f
.p2align 4
  mov $101, %eax
  jmp 2f
.p2align 4
  mov $102, %eax
2:
  ret
END strided

FUNC into_unrolled
  xor %eax, %eax
  lea 1f(%rip), %rdx
  add %rdi, %rdi
  sub %rdi, %rdx
  jmp *%rdx
.rept 8
  inc %eax
.endr
1:
  ret
END into_unrolled
)");

int main(void) {
  for (int i = 0; i < 3; i++) EXPECT(strided(i), 100 + i);
  for (int i = 0; i <= 8; i++) EXPECT(into_unrolled(i), i);
  return 0;
}
