// Pointers to functions that are stored as distances from the pointer itself or
// from the start of its table.
//
// build: gcc -O2 bfd|gold|lld|mold pie
// build: clang -O2 lld nopie
// moves: main
#include "asm.h"

typedef int function(void);
HIDDEN function one, two, three;
HIDDEN extern const int from_self[], from_table[];
HIDDEN extern const long wide[];

TEXT(R"(
FUNC one
  mov $1, %eax
  ret
END one
FUNC two
.Ltwo:
  mov $2, %eax
  ret
END two
FUNC three
.Lthree:
  mov $3, %eax
  ret
END three

.section .rodata
.p2align 3
wide: .quad one-., .Ltwo-., three-.
from_self: .long one-., .Ltwo-., .Lthree-.
from_table: .long one-from_table, .Ltwo-from_table, .Lthree-from_table
)");

KEEP function *at(const void *base, long distance) { return (function *)((const char *)base + distance); }

int main(void) {
  function *const want[] = {one, two, three};
  for (int i = 0; i < 3; i++) {
    EXPECT(at(&from_self[i], from_self[i])(), i + 1);
    EXPECT(at(from_table, from_table[i])(), i + 1);
    EXPECT(at(&wide[i], wide[i])(), i + 1);
    EXPECT(at(&from_self[i], from_self[i]) == want[i], 1);
    EXPECT(at(from_table, from_table[i]) == want[i], 1);
  }
  return 0;
}
