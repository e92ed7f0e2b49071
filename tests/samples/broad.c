// A little of everything that ordinary C does, with every linker and link mode.
//
// portable: yes
// build: gcc -O2 bfd|lld|mold pie|nopie|static|static-pie|shared
// build: gcc -O2 gold pie|nopie|static|shared
// build: gcc -O0|-O1|-O3|-Os bfd pie
// build: clang -O0|-O1|-O2|-O3|-Os lld pie|nopie
// build: clang -O2 bfd|gold|mold shared
// build: gcc -O2 bfd pie|nopie -flto
// build: clang -O2 lld pie -flto=thin
// build: gcc -O2 bfd pie -ffunction-sections -Wl,--gc-sections
// build: clang -O2 lld pie -ffunction-sections -Wl,--gc-sections,--icf=all
// build: gcc -O2 bfd pie -Wl,-z,noseparate-code,-z,now
// build: gcc -O2 bfd nopie -fno-asynchronous-unwind-tables -Wl,--build-id=none
// build: gcc -O2 lld pie -Wl,-z,max-page-size=0x200000,--hash-style=sysv
// build: musl -O2 bfd pie|nopie|static|shared
// build: musl -O2 lld pie|shared
// moves: main classify interpret compare fibonacci sum checked set_up
// free: classify interpret checked
#include "check.h"
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

static __thread long calls = 5;
static int ready;
static jmp_buf escape;

KEEP __attribute__((constructor)) void set_up(void) { ready = OPAQUE(1); }
KEEP __attribute__((destructor)) void tear_down(void) { puts("destructor"); }
static void at_exit(void) { puts("atexit"); }

KEEP long fibonacci(long n) {
  calls++;
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

KEEP long classify(int kind, long x) {
  switch (kind) {
  case 0: return x + 11;
  case 1: return x * 3;
  case 2: x ^= 0x55; // fall through
  case 3: return x - 7;
  case 4: return fibonacci(x & 7);
  case 6: return x << 2;
  case 7: return x / 3;
  case 8: return ~x;
  default: return -1;
  }
}

KEEP long interpret(const unsigned char *code) {
  static void *const operations[] = {&&stop, &&increment, &&twice, &&square};
  long value = 0;
  goto *operations[*code++];
increment: value++; goto *operations[*code++];
twice: value *= 2; goto *operations[*code++];
square: value *= value; goto *operations[*code++];
stop: return value;
}

KEEP int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

KEEP double sum(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  double total = 0;
  while (count--) total += va_arg(arguments, double);
  va_end(arguments);
  return total;
}

KEEP __attribute__((cold, noreturn)) void give_up(int code) { longjmp(escape, code); }
KEEP __attribute__((cold)) void complain(long x) { printf("odd value %ld\n", x); }

KEEP long checked(long x) {
  char scratch[x + 16];
  memset(scratch, 1, sizeof scratch);
  if (x == 13) complain(x);
  if (x > 20) give_up(x);
  return OPAQUE(&scratch[0])[x] + x;
}

static long negate(long x) { return -x; }
static long halve(long x) { return x / 2; }
long (*steps[])(long) = {negate, halve, fibonacci, labs};
KEEP long tail_call(int step, long x) { return steps[step](x); }

int main(void) {
  atexit(at_exit);
  EXPECT(ready, 1);
  EXPECT(fibonacci(10), 55);
  EXPECT(calls, 182);
  for (int kind = -1; kind < 11; kind++) SHOW(classify(kind, 100 + kind));
  EXPECT(interpret((const unsigned char *)"\1\1\1\2\3\1"), 37);
  int numbers[100];
  for (int i = 0; i < 100; i++) numbers[i] = i * 37 % 100;
  qsort(numbers, 100, sizeof *numbers, compare);
  EXPECT(numbers[42], 42);
  printf("%.3f %g\n", sum(3, 1.5, 2.25, 4.0), strtod("1e-7", NULL));
  for (int step = 0; step < 4; step++) SHOW(tail_call(step, 12));
  EXPECT(OPAQUE(&steps[0])[2] == fibonacci, 1);
  if (!setjmp(escape))
    for (long x = 10;; x++) EXPECT(checked(x), x + 1);
  return 0;
}
