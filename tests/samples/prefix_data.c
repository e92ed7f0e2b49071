// Data directly before a function, found from the function's address, as GHC's info tables are.
// It ends in what reads as a return, so nothing seems to run on into the function.
//
// build: gcc -O2 bfd pie|nopie
// build: clang -O2 lld shared
// moves: main
#include "asm.h"

typedef int entry(int);
HIDDEN entry first, second;

TEXT(R"(
.p2align 3
  .long 14, 0
  .long 111, 0xc3909090
ENTRY first
  lea 1(%rdi), %eax
  test %edi, %edi
  jz 1f
  inc %eax
1:
  ret
.size first, . - first
.p2align 3
  .long 14, 0
  .long 222, 0xc3909090
ENTRY second
  lea 2(%rdi,%rdi), %eax
  add $0x1000, %eax
  ret
.size second, . - second
)");

struct closure { entry *code; };
static struct closure closures[] = {{first}, {second}};

KEEP int tag_of(struct closure *c) { return ((const int *)c->code)[-2]; }

int main(void) {
  for (int i = 0; i < OPAQUE(2); i++) {
    EXPECT(tag_of(&closures[i]), 111 * (i + 1));
    SHOW(closures[i].code(5));
  }
  return 0;
}
