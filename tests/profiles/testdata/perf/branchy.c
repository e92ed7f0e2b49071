// Control flow of many kinds, short enough to single-step. With an argument it
// takes other paths too, which a layout made without one holds for cold.
//
// build: gcc -O2 bfd pie
// build: gcc -O0 gold nopie
// build: clang -O2 lld shared
#include <signal.h>
#include <unistd.h>

#include "../../../samples/check.h"

volatile long sink;
volatile int wide;

KEEP __attribute__((cold)) void complain(long x) { sink += x; }

KEEP static long leaf(long x) { return x & 1 ? x * 3 + 1 : x / 2; }

KEEP long tail(long x) { return x % 3 ? leaf(x + 1) : x; }

KEEP long recurse(long x) { return x < 2 ? x : recurse(x - 1) ^ recurse(x - 2) << 1; }

// Only the wide run calls this.
KEEP long untrained(long x) {
  for (int i = 0; i < 5; i++)
    if ((x >> i) & 1) sink += i;
  return x + 7;
}

// Its first block only jumps, so a rewrite gives the entry the address of the loop's test.
long halve(long x);
__asm__(
    ".text\n.globl halve\n.type halve, @function\nhalve: .cfi_startproc\n"
    "  jmp 2f\n"
    "1: shr %rdi\n"
    "2: cmp $100, %rdi\n"
    "  ja 1b\n"
    "  mov %rdi, %rax\n"
    "  ret\n"
    ".cfi_endproc\n.size halve, . - halve\n");

KEEP long choose(long x) {
  switch (x % (wide ? 8 : 5)) {
    case 0: getpid(); break;  // a rewrite makes the call anew, and may drop the jump behind it
    case 1: sink ^= 5;  // falls through
    case 2: sink -= 3; break;
    case 3: return tail(x);
    case 4: break;
    case 5: sink *= 3; break;
    case 6: return untrained(x);
    default: complain(x); sink |= 2;
  }
  return x + 1;
}

KEEP long loops(long x) {
  for (int i = 0; i < 4; i++) {
    if (i == x % 7) continue;
    if (x & 4) x = leaf(x);  // a call that ends its block
    while (x % 5 == 0 && x) x /= 5;
    if (wide && x % 11 == 0) break;
    sink += x;
  }
  return x;
}

int main(int argc, char **argv) {
  long (*volatile steps[])(long) = {choose, loops, tail};
  long sum = 0, self = getpid();
  wide = argc > 1;
  kill(self, SIGWINCH);  // the tracer starts and stops at this signal, which does nothing else
  for (long i = 1; i <= 60; i++) {
    sum += steps[i % 3](i * 7) + choose(i) + recurse(i % 5) + halve(i * 2);
    getpid();  // leaves the file, so a branch stack may end here and lose nothing
  }
  kill(self, SIGWINCH);
  SHOW(sum);
  SHOW(sink);
  return 0;
}
