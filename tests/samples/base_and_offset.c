// Functions far from a base, which only offsets in a table lead to. The assembler leaves no relocation for these.
//
// build: gcc -O2 bfd pie|nopie
// build: gcc -O0 bfd pie
// moves: main
#include "asm.h"

HIDDEN int base(void), both_ways(void);
HIDDEN extern const int offsets[];

TEXT(R"(
FUNC base
  jmp one
END base
.skip 20000, 0xcc
FUNC both_ways
  mov $2, %eax
  ret
END both_ways
.p2align 4
FUNC by_offset_only
  mov $3, %eax
  ret
END by_offset_only
.pushsection .rodata
.globl offsets
.hidden offsets
.p2align 2
offsets: .long 0, both_ways - base, by_offset_only - base
.popsection
)");

HIDDEN KEEP int one(void) { return 1; }
KEEP int run(const char *from, int i) { return ((int (*)(void))(from + offsets[i]))(); }

int main(void) {
  for (int i = 0; i < 3; i++) EXPECT(run((const char *)base, i), i + 1);
  EXPECT(both_ways(), 2);
  return 0;
}
