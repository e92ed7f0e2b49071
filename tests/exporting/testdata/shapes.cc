// A program whose counts are known. -DLATER makes a later build, and an argument a longer run.
#include <cstdio>
#define APART __attribute__((noipa))

volatile int sink;

namespace shapes {
#ifdef LATER
APART int added(int n) { return n % 7 ? n * 11 : sink ^ n; }
#endif
APART int square(int n) { return n * n; }
APART int cube(int n) { return n * n * n; }
APART int scale(int n) { return 3 * n; }
APART double scale(double n) { return 3 * n; }
APART void rare() { sink = sink / 3; }

static inline int mix(int n) {
  return (n ^ (n >> 3)) * 40503; // inlined
}

APART int pick(int n) {
  switch (n % 6) {
  case 0: sink += 3; break;
  case 1: sink ^= n; break;
  case 2: sink *= 5; break;
  case 3: sink -= n; break;
  case 4: sink |= 64; break;
  case 5: sink >>= 1; break;
  }
  return mix(n);
}

int (*volatile table[])(int) = {square, cube, cube, cube};

APART int apply(int rounds) {
  int sum = 0;
  for (int i = 0; i < rounds; i++) {
    sum += table[i % 4](i);
    sum ^= pick(i);
#ifdef LATER
    sum += added(i);
#endif
  }
  return sum;
}
} // namespace shapes

int main(int argc, char **) {
  sink = shapes::apply(argc > 1 ? 1200 : 600);
  sink = shapes::square(sink & 15) + shapes::scale(2) + shapes::scale(2.0);
  if (argc == 1)
    shapes::rare();
  std::puts("done");
}
