// A program that tells its own code by etext, which it holds in code and in data.
//
// build: gcc -O2 bfd pie
#include <stdio.h>

#define KEEP __attribute__((noinline))
#ifdef HIDDEN
__attribute__((visibility("hidden"))) extern char _etext[];
#endif
extern char __executable_start[], etext[], _etext[], edata[];
char *volatile stored = etext;
int initialized = 1;

volatile int calls;
KEEP int between(void) {
  calls++;
  char *caller = __builtin_return_address(0);
  return caller >= __executable_start && caller < etext;
}
KEEP int below(void) { return (char *)__builtin_return_address(0) < _etext; }
KEEP int below_stored(void) { return (char *)__builtin_return_address(0) < stored; }

#ifdef BOUNDS_DATA
KEEP int is_data(char *volatile p) { return p >= etext && p < edata; }
#elif defined READS_TEXT
KEEP int is_data(char *unused) {
  volatile char sum = 0;
  for (char *p = __executable_start; p < etext; p++) sum += *p;
  return 1;
}
#else
#define is_data(p) 1
#endif

int main(void) {
  int inside = 0;
  for (volatile int i = 0; i < 100; i++) inside += between();
  printf("%d %d %d %d\n", inside, below(), below_stored(), is_data((char *)&initialized));
  return 0;
}
