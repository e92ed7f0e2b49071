// Packed relative relocations: to functions, to labels inside one, and at an odd
// address, which cannot be packed.
//
// portable: yes
// build: gcc -O2 bfd|lld pie|static-pie|shared
// build: clang -O2 lld pie
// flags: -Wl,-z,pack-relative-relocs
// sections: .relr.dyn
// moves: one two three jump
#include "check.h"

typedef int function(void);
KEEP static int one(void) { return 1; }
KEEP static int two(void) { return 2; }
KEEP static int three(void) { return 3; }

function *volatile run[200] = {one, two, [70] = three, [71 ... 140] = two, [199] = one};
volatile struct __attribute__((packed, aligned(8))) {
  char pad;
  function *pointer;
} odd = {0, three};

KEEP int jump(int i) {
  static void *const labels[] = {&&a, &&b, &&c};
  goto *labels[i];
a: return one() + 10;
b: return two() + 20;
c: return three() + 30;
}

int main(void) {
  int total = 0;
  for (int i = 0; i < 200; i++)
    if (run[i]) total += run[i]();
  EXPECT(total, 147);
  EXPECT(odd.pointer(), 3);
  for (int i = 0; i < 3; i++) EXPECT(jump(i), 11 * (i + 1));
  return 0;
}
