// Tables of labels with markers in their unused slots: first, last, and many in a row.
//
// build: gcc -O0|-O2 bfd nopie
// build: clang -O2 lld nopie|pie
// free: step checked_step
#include "check.h"

#define UNUSED ((void *)-1)
static const char absent;

KEEP int step(unsigned op, int x) {
  static void *const table[] = {UNUSED, &&add, (void *)1, &&twice, [4 ... 199] = UNUSED, &&negate};
  goto *table[op];
add: return x + 1;
twice: return x * 2;
negate: return -x;
}

KEEP int checked_step(unsigned op, int x) {
  static const void *const table[] = {&&add, &absent, &&twice, &absent, &absent};
  if (table[op] == &absent) return 0;
  goto *table[op];
add: return x + 1;
twice: return x * 2;
}

int main(void) {
  EXPECT(step(1, 5), 6);
  EXPECT(step(3, 5), 10);
  EXPECT(step(200, 5), -5);
  for (unsigned op = 0; op < 5; op++) EXPECT(checked_step(op, 5), op == 0 ? 6 : op == 2 ? 10 : 0);
  return 0;
}
