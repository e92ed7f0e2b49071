// With settle.c: loops, a switch, nested inlining, recursion, a tail call and a cold path, to be seen in a debugger.
// No call is in a block or inlined function with variables of its own: on gcc's entry for such a call, llvm-dwarfdump --verify never ends.
#include <stdio.h>
#include "ledger.h"

volatile long sink;

KEEP long record(long value, int kind) {
  sink = value + kind; // stop: value kind
  return sink;
}

// With -O2 only the call site tells that this frame was there.
KEEP long forward(long value) { return record(value * 3, 9); }

KEEP long descend(int depth, long carried) {
  if (depth == 0) {
    sink = carried; // stop: depth carried
    return forward(carried) + 1;
  }
  long below = descend(depth - 1, carried + depth);
  if (below & 1) {
    long halved = below / 2;
    sink = halved; // stop: below halved
  }
  record(below, depth);
  return below + sink;
}

// --gc-sections leaves its debug information behind.
long unused(long n) {
  long product = 1, i;
  for (i = 1; i < n; i++) product *= record(i, 0);
  return product;
}

int main(int argc, char **argv) {
  struct entry entries[14];
  int count = 13 + argc;
  for (int i = 0; i < count; i++) entries[i] = (struct entry){i % 7, i * 37 % 101};
  long total = settle(entries, count, 90);
  total += descend(3 + argc, total); // stop: total count entries
  printf("%ld\n", total);
  return 0;
}
