// Prints a sum, and whether __hot_start and __hot_end, as code and as data hold them, lie around first() but not around never().
// With an argument, it first maps a copy over the huge pages between the two.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined(FUNCTIONS)
__attribute__((weak)) void __hot_start(void) {}
#elif defined(LABELS)
extern char __hot_start[], __hot_end[];
__asm__(".text\n.globl __hot_start\n__hot_start: ud2");
#else
extern char __hot_start[] __attribute__((weak)), __hot_end[] __attribute__((weak));
#endif

#define OWN __attribute__((noipa))
OWN int first(int x) { return x * 3; }
OWN int second(int x) {
  if (x == 77) abort(); // in a cold part
  return x * 5;
}
OWN static int third(int x) { return x * 7; }
OWN int never(int x) { return x * 9; }

#if defined(FUNCTIONS)
__attribute__((weak)) void __hot_end(void) {}
#elif defined(LABELS)
__asm__(".text\n.globl __hot_end\n__hot_end: nop");
#endif

void *volatile stored[] = {__hot_start, __hot_end};

OWN static int is_hot(void *f) { return (uintptr_t)__hot_start <= (uintptr_t)f && (uintptr_t)f < (uintptr_t)__hot_end; }

__attribute__((section(".mover"))) OWN static void remap(void) {
  const uintptr_t page = 2 << 20, size = ((uintptr_t)__hot_end - (uintptr_t)__hot_start + page - 1) & -page;
  void *copy = malloc(size);
  memcpy(copy, __hot_start, size);
  if (mmap(__hot_start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) abort();
  memcpy(__hot_start, copy, size);
  if (mprotect(__hot_start, size, PROT_READ | PROT_EXEC)) abort();
}

int main(int argc, char **argv) {
  if (argc > 1) remap();
  int agree = stored[0] == (void *)__hot_start && stored[1] == (void *)__hot_end;
  printf("%d\n", first(argc) + second(argc) + third(argc));
  if (argc > 1) printf("%d %d %d %d\n", agree, is_hot(first), is_hot(never), (uintptr_t)__hot_start % (2 << 20) == 0);
}
