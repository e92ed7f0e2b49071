// A library that calls its own exported functions in every way. Each returns 1, and main.c interposes some that return 100.
#include <stddef.h>

#define OWN __attribute__((noipa))

OWN int plain(void) { return 1; }
OWN int taken(void) { return 1; }
OWN __attribute__((weak)) int weak(void) { return 1; }
OWN void *valloc(size_t size) { return (void *)1; }

static int one(void) { return 1; }
static int (*choose(void))(void) { return one; }
int chosen(void) __attribute__((ifunc("choose")));

OWN int tail(void) { return plain(); }
OWN void *address(void) { return taken; }

OWN void call_all(int *got) {
  got[0] = plain();
  got[1] = tail();
  got[2] = taken();
  got[3] = weak();
  got[4] = (long)valloc(1);
  got[5] = chosen();
}

// Pairs of caller and callee, which lie far apart and run equally often.
#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7)
#define WORK(x) for (int i = 0; i < 3; i++) x = x * 31 + (x >> 7)
#define CALLEE(n) OWN long callee##n(long x) { WORK(x); return x + n; }
#define CALLER(n) OWN long caller##n(long x) { WORK(x); return callee##n(x) ^ n; }
EACH(CALLEE)
EACH(CALLER)
