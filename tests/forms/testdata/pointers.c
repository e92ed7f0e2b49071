// Pointers to functions in every place that a loader fills: data, the GOT, the PLT and the constructors.
//
// build: musl -O2 lld pie
#include <stdio.h>

#define KEEP __attribute__((noinline))
int started;
KEEP void start(void) { started = 5; }
__attribute__((section(".init_array.00101"), used)) static void (*constructor)(void) = start;

KEEP static int local(int x) { return x > 3 ? x * 7 : x - 1; }
KEEP int exported(int x) { return x & 1 ? x + 40 : x / 2; }
KEEP int through_plt(int x) { return exported(x) + 1; }
int (*volatile table[])(int) = {local, exported}, (*volatile from_got)(int);

int main(void) {
  from_got = exported;
  printf("%d %d %d %d %d\n", started, table[0](4), table[1](5), through_plt(6), from_got == table[1]);
  return 0;
}
