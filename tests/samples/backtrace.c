// backtrace() from nested calls, a cold path and a signal handler.
//
// portable: yes
// build: gcc -O0|-O2 bfd pie|static
// build: clang -O2 lld nopie|static-pie|shared
// moves: descend handler faults
#include "check.h"
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf escape;
static volatile int seen;

KEEP int depth(void) {
  void *addresses[64];
  return OPAQUE(backtrace(addresses, 64));
}
KEEP __attribute__((cold)) int cold_depth(void) { return OPAQUE(depth()); }

KEEP void handler(int signal) {
  seen = depth();
  siglongjmp(escape, 1);
}
KEEP int faults(int *pointer) { return *pointer + OPAQUE(1); }

KEEP int descend(int levels, int how) {
  if (levels) return OPAQUE(descend(levels - 1, how));
  if (how == 1) return cold_depth() - 1;
  if (how == 2) return OPAQUE(faults(OPAQUE((int *)0)));
  return OPAQUE(depth());
}

int main(void) {
  int base = depth();
  EXPECT(descend(OPAQUE(5), 0) - base, 6);
  EXPECT(descend(OPAQUE(5), 1) - base, 6);
  signal(SIGSEGV, handler);
  if (!sigsetjmp(escape, 1)) descend(OPAQUE(5), 2);
  EXPECT(seen - base, 9);
  return 0;
}
