// Symbols that lie outside their section or in none, or that overlap.
//
// build: gcc -O2 bfd|lld|gold nopie
// build: gcc -O2 bfd pie
// moves: main
// stays: absolute far_outside
#include "asm.h"

HIDDEN int plain(void), oversized(void), covered(void);

TEXT(R"(
FUNC plain
  mov $1, %eax
  ret
END plain

ENTRY oversized
  mov $2, %eax
  ret
FUNC covered
  mov $3, %eax
  ret
END covered
.size oversized, .-oversized-2

.globl absolute, far_outside
.type absolute, @function
.set absolute, 0x1234
.set far_outside, plain + 0x10000000
)");

int main(void) {
  EXPECT(plain(), 1);
  EXPECT(oversized(), 2);
  EXPECT(covered(), 3);
  return 0;
}
