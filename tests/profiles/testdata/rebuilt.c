// A program in two versions. EDITED changes most hot functions, renames one, adds one and removes one.
#include <stdio.h>

#define KEEP __attribute__((noinline))
volatile unsigned sink, never;

// The compiler takes this for the likely way, so only a profile can move it out.
#define RARE(n) \
  if (__builtin_expect(never == n, 1)) { \
    for (int i = 0; i < n; i++) printf("%d %u\n", i, sink), sink = sink * n + (sink >> 3); \
    puts("rare " #n), putchar(n), sink ^= n; \
  }

#ifdef EDITED
#define renamed has_new_name
KEEP unsigned idle(unsigned x) { return x * sink + 7; }
KEEP unsigned added(unsigned x) { return x ^ x >> 7; }
#else
KEEP unsigned removed(unsigned x) { return x / 13 + sink; }
#endif

KEEP unsigned unchanged(unsigned x) {
  RARE(11)
  if (x % 5 == 0) sink += x;
  return x * 33 + 1;
}

KEEP unsigned edited(unsigned x) {
  RARE(12)
  if (x & 8) sink -= x >> 2;
#ifdef EDITED
  if (x > 100) x = added(x) + 5;
#else
  x += removed(x);
#endif
  RARE(13)
  for (int i = 0; i < 20; i++) sink += x << i;
  return x + 3;
}

KEEP unsigned renamed(unsigned x) {
  RARE(14)
  if (x % 3) sink *= 3;
  RARE(15)
#ifdef EDITED
  sink |= 64;
#endif
  return x - 9;
}

KEEP unsigned pointed_to(unsigned x) { return x + sink % 7; }
unsigned (*volatile pointer)(unsigned) = pointed_to;

int main(void) {
  unsigned x = 1;
  for (int i = 0; i < 10000; i++) x = pointer(renamed(edited(unchanged(x))));
#ifdef EDITED
  if (never) x = idle(x);
#endif
  printf("%u\n", x);
}
