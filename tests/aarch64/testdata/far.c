// More than 128 MiB lie between callers and callees: with GAP in the input, so that the linker
// adds veneers, and else only between the old code and the new, which comes behind the variable.
//
// build: gcc -O2 bfd pie
// build: clang -O2 lld nopie
// build: gcc -O2 bfd nopie -DGAP
// build: clang -O2 lld pie -DGAP
// moves: main near_callee far_callee
#include "../../samples/check.h"
#include <execinfo.h>

long near_callee(long), far_callee(long);

#ifdef GAP
#define BEYOND __attribute__((section(".text.z2")))
__asm__(".section .text.z1, \"ax\"\n.skip 130 << 20\n.text");
#else
#define BEYOND
char variable[140 << 20];
#endif

KEEP long near_callee(long x) {
  void *frames[32];
  return x > 0 ? far_callee(x - 1) + 1 : backtrace(frames, 32);
}

BEYOND KEEP long far_callee(long x) {
  switch (x) {
  case 0: return puts("zero");
  case 1: return near_callee(x);
  default: return printf("%ld\n", x) + near_callee(x - 1);
  }
}

long (*volatile pointer)(long) = far_callee;

int main(void) {
  SHOW(far_callee(5));
  SHOW(pointer(4));
  EXPECT(pointer == OPAQUE(&far_callee), 1);
}
