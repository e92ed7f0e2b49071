// Cold parts that names do not pair with their parents. Each is entered with a
// live frame, unwinds through it and jumps back.
//
// build: gcc -O2 bfd pie
// build: clang -O2 lld nopie
// moves: parent stranger
#include "asm.h"
#include "frames.h"

HIDDEN int parent(int), stranger(void), misnamed(void) __asm__("parent.cold");

TEXT(R"(
FUNC parent
  push %rbx
  .cfi_def_cfa_offset 16
  .cfi_offset %rbx, -16
  mov %edi, %ebx
  cmp $1, %edi
  je stranger.cold
  ja .Lmiddle
  call frames@PLT
.Lback:
  add %ebx, %eax
  pop %rbx
  .cfi_def_cfa_offset 8
  ret
END parent

FUNC stranger
  mov $5, %eax
  ret
END stranger

.section .text.unlikely, "ax", @progbits
.type stranger.cold, @function
stranger.cold:
  .cfi_startproc
  .cfi_def_cfa_offset 16
  .cfi_offset %rbx, -16
  add $10, %ebx
.Lmiddle:
  call frames@PLT
  jmp .Lback
END stranger.cold

FUNC parent.cold
  mov $6, %eax
  ret
END parent.cold
)");

int main(void) {
  int base = frames() + 1;
  EXPECT(parent(0) - base, 0);
  EXPECT(parent(1) - base, 11);
  EXPECT(parent(2) - base, 2);
  EXPECT(stranger(), 5);
  EXPECT(OPAQUE(&misnamed)(), 6);
  return 0;
}
