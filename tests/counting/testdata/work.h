// A piece of work whose counts are known: repeat(N) calls work N times, and a
// quarter of those calls go on to quarter.
#include "../../samples/check.h"

static volatile long sink;

// MARK defines a function that shows in the counts where control went.
#define MARK(name) KEEP void name(void) { sink = __LINE__; }

MARK(quarter)
MARK(rest)

KEEP void work(long i) {
  if (i % 4 == 0) quarter();
  else rest();
  sink = i;
}

KEEP void repeat(long times) {
  for (long i = 0; i < times; i++) work(i);
  sink = times;
}
