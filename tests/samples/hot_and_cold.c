// A workload with much to gain from a profile: its hot paths jump over bulky
// code that never runs, and its hot functions lie far apart.
//
// portable: yes
// build: gcc -O1 bfd pie
// moves: hot_0 hot_3 never_0
// free: hot_0
#include "check.h"

volatile long sink;

#define BULK(n) sink = n; sink += 3; sink ^= n + 5; sink *= 7; sink -= n; sink |= 64; sink /= 3;
#define MISLED(condition, n) if (__builtin_expect(condition, 1)) { BULK(n) BULK(n + 1) }
#define PAIR(n)                                 \
  KEEP long hot_##n(long x) {                   \
    MISLED(x == -1, n)                          \
    x = x * 3 + n;                              \
    MISLED(x == -2, n + 2)                      \
    x ^= x >> 3;                                \
    MISLED(x == -3, n + 4)                      \
    return x & 0xffff;                          \
  }                                             \
  KEEP void never_##n(void) { BULK(n) BULK(n + 1) BULK(n + 2) }

PAIR(0) PAIR(1) PAIR(2) PAIR(3)

int main(void) {
  long x = 1;
  for (int i = 0; i < 10000; i++) x = hot_3(hot_2(hot_1(hot_0(x + i))));
  SHOW(x);
  return 0;
}
