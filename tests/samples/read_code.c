// Functions whose bytes are read, by code before and behind them, and that call others.
//
// build: gcc -O2 bfd pie|nopie
// moves: main callee
// stays: early late
#include "asm.h"

HIDDEN int early(void), late(void), first_byte_of_early(void), first_byte_of_late(void);

TEXT(R"(
FUNC early
  call callee
  ret
END early
FUNC first_byte_of_early
  lea early(%rip), %rax
  movzbl (%rax), %eax
  ret
END first_byte_of_early
FUNC first_byte_of_late
  lea late(%rip), %rax
  movzbl (%rax), %eax
  ret
END first_byte_of_late
FUNC late
  call other_callee
  ret
END late
FUNC callee
  mov $5, %eax
  ret
END callee
FUNC other_callee
  mov $6, %eax
  ret
END other_callee
)");

int main(void) {
  EXPECT(early(), 5);
  EXPECT(late(), 6);
  EXPECT(first_byte_of_early(), 0xe8);
  EXPECT(first_byte_of_late(), 0xe8);
  return 0;
}
