// A program without the C library, so that all of it has landing pads and the emulator enforces them.
// With FAR, its new code is out of reach of the old. With an argument, it jumps to where there is no pad.
#define KEEP __attribute__((noinline, used))

#ifdef FAR
char variable[140 << 20];
#endif

static long call(long number, long a, long b, long c) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
  return x0;
}

volatile long sink;
KEEP static long stays(long x) { return x + sink; }
KEEP long leaf(long x) { return x + 1; }
KEEP long signing(long x) { return stays(leaf(x)) * 2; }
KEEP long tail(long x) { return stays(x + 3); }
long (*volatile pointers[])(long) = {leaf, signing, tail};

KEEP long choose(long x) {
  switch (x) {
#define CASE(n) case n: sink += n; return pointers[n % 3](x) << n % 5;
    CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9) CASE(10) CASE(11) CASE(12) CASE(13) CASE(14) CASE(15) CASE(16)
  }
  return 0;
}

KEEP void run(long *stack) {
  if (stack[0] > 1) pointers[1] = (long (*)(long))((char *)pointers[1] + 4);
  char text[19];
  for (long x = 0; x < 18; x++) text[x] = 'a' + choose(x) % 26;
  text[18] = '\n';
  call(64, 1, (long)text, sizeof text);
  call(93, 0, 0, 0);
}

__asm__(".globl _start\n.type _start, %function\n_start: mov x0, sp\n bl run\n brk 1\n.size _start, . - _start");
