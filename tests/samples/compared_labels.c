// Labels in a packed, read-only record, which are compared with where code runs.
//
// build: gcc -O2 bfd pie|nopie
// moves: main
#include "asm.h"

HIDDEN const char *critical(void);
HIDDEN extern const struct __attribute__((packed)) { char tag; const char *from, *to; } region;

TEXT(R"(
FUNC critical
  nopl 0(%rax,%rax,1)
  push %rbx
  .cfi_adjust_cfa_offset 8
.Lfrom:
  call where
  mov %rax, %rax
.Lto:
  pop %rbx
  .cfi_adjust_cfa_offset -8
  ret
END critical
.pushsection .data.rel.ro, "aw"
.p2align 3
.globl region
.hidden region
region: .byte 1; .quad .Lfrom, .Lto
.popsection
)");

HIDDEN KEEP const char *where(void) { return __builtin_return_address(0); }

int main(void) {
  const char *pc = critical();
  EXPECT(region.from < pc && pc < region.to, 1);
  return 0;
}
