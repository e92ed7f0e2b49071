// Absolute addresses in code that is not position-independent: tables that are
// shared, biased or read at a constant index, and a number that only looks like
// the address of a function.
//
// build: gcc -O2 bfd|gold|lld|mold nopie
// flags: -Wl,--section-start=.fixed=0x10000000
// moves: first biased by_immediate
#include "asm.h"

HIDDEN int first(long), biased(long), by_immediate(void), at_known_address(void);

TEXT(R"(
FUNC first
  cmp $1, %rdi
  ja 1f
  jmp *.Lfirst(,%rdi,8)
1:
  cmp $3, %rdi
  ja 2f
  and $1, %edi
  jmp *.Lfirst(,%rdi,8)
2:
  jmp *.Lfirst+8
.Lfirst0:
  mov $10, %eax
  ret
.Lfirst1:
  mov $11, %eax
  ret
END first

# The displacement points into the table of the function above.
FUNC biased
  jmp *.Lbiased-8(,%rdi,8)
.Lbiased1:
  mov $21, %eax
  ret
.Lbiased2:
  mov $22, %eax
  ret
END biased

FUNC by_immediate
  mov $2, %edi
  mov $biased, %eax
  jmp *%rax
END by_immediate

.section .fixed, "ax", @progbits
FUNC at_known_address
  mov $0x10000000, %eax
  ret
END at_known_address

.section .rodata
.p2align 3
.Lfirst: .quad .Lfirst0, .Lfirst1
.Lbiased: .quad .Lbiased1, .Lbiased2
)");

volatile long number = 0x10000000;

int main(void) {
  for (int i = 0; i < 4; i++) EXPECT(first(i), 10 + i % 2);
  EXPECT(first(8), 11);
  EXPECT(biased(1), 21);
  EXPECT(biased(2), 22);
  EXPECT(by_immediate(), 22);
  EXPECT(at_known_address() >> 24, 16);
  EXPECT(number >> 24, 16);
  return 0;
}
