// Reads past a block, for valgrind, or with an argument spins on two lines, for perf.
#include <stdio.h>
#include <stdlib.h>
#include "ledger.h"

volatile long sink;

INLINE long peek(volatile long *block, int index) {
  if (index & 1) sink = index;
  return block[index];
}

KEEP long overrun(volatile long *block, int count) {
  long total = 0;
  for (int i = 0; i <= count; i++) total += peek(block, i);
  return total;
}

KEEP void divide(long rounds) {
  for (long i = 1; i < rounds; i++) sink = rounds / i / (sink | 1);
}

KEEP void multiply(long rounds) {
  for (long i = 1; i < rounds; i++) sink = sink * sink * i * sink;
}

int main(int argc, char **argv) {
  if (argc > 1) {
    divide(30000000);
    multiply(60000000);
  } else {
    long *block = calloc(3 + argc, sizeof *block);
    sink = overrun(block, 3 + argc);
    free(block);
  }
  puts("done");
  return 0;
}
