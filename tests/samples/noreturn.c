// Calls that do not return, also as a function's last instruction, where the
// return address is the next function's entry.
//
// portable: yes
// build: gcc -O0|-O2|-Os bfd pie
// build: clang -O2 lld nopie|static
// moves: ends_in_call ends_in_indirect_call sometimes finish
#include "check.h"
#include "frames.h"
#include <setjmp.h>

static jmp_buf escape;
static volatile int depth;

KEEP __attribute__((noreturn)) void leave(void) {
  depth = frames();
  longjmp(escape, 1);
}
void (*volatile leave_pointer)(void) = leave;

KEEP void ends_in_call(void) { leave(); }
KEEP void ends_in_indirect_call(void) {
  leave_pointer();
  __builtin_unreachable();
}
KEEP int sometimes(int x) {
  if (x == 1) leave();
  if (x == 2) abort();
  if (x == 3) __builtin_trap();
  return x + 1;
}
KEEP void finish(void) { exit(0); }

int main(void) {
  int base = frames();
  if (!setjmp(escape)) ends_in_call();
  EXPECT(depth - base, 2);
  if (!setjmp(escape)) ends_in_indirect_call();
  SHOW(depth - base);
  if (!setjmp(escape)) sometimes(OPAQUE(1));
  EXPECT(depth - base, 2);
  EXPECT(sometimes(OPAQUE(7)), 8);
  finish();
  return 1;
}
