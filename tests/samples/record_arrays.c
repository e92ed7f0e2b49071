// Jumps through a field in an array of records, which looks like a jump table but has other data between its entries.
//
// build: gcc -O0|-O2 bfd nopie -fno-pie
// build: clang -O2 lld nopie -fno-pie
// moves: call_field go_to_field
#include "check.h"

KEEP static long twice(long x) { return 2 * x; }
KEEP static long square(long x) { return x * x; }
KEEP static long negated(long x) { return -x; }

const struct { const char *name; long (*apply)(long); long weight; } operations[] = {
    {"twice", twice, 1}, {"square", square, 2}, {"negated", negated, 3}};

KEEP long call_field(long i, long x) { return operations[i].apply(x); }

KEEP long go_to_field(long i, long x) {
  static const struct { void *label; long weight, spare; } steps[] = {{&&first, 1, 1}, {&&second, 2, 2}, {&&third, 3, 3}};
  goto *steps[i].label;
first:
  return twice(x) + 1;
second:
  return square(x) + 2;
third:
  return negated(x) + 3;
}

int main(void) {
  static const long results[] = {10, 25, -5};
  for (volatile long i = 0; i < 3; i++) {
    EXPECT(call_field(i, 5), results[i]);
    EXPECT(go_to_field(i, 5), results[i] + i + 1);
  }
  return 0;
}
