// Jumps written over entries at run time, as mocks do: through an argument, and through a table on the heap.
//
// build: gcc -O2 bfd pie|nopie
// moves: main by_table tiny
// stays: by_argument
#include "check.h"
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

typedef int function(int);
struct hook { function *from, *to; };

KEEP int by_table(int x) { return x & 1 ? x * 5 : x + 2; }
KEEP int tiny(int x) { return x; }
KEEP int bystander(int x) { return x + OPAQUE(7); }
KEEP int mock(int x) { return 1000; }
KEEP int by_argument(int x) { return x & 1 ? x * 3 : x + 1; }

KEEP void redirect(void *from, function *to) {
  unsigned char *at = from;
  mprotect((void *)((uintptr_t)at & ~4095ul), 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
  at[0] = 0x48, at[1] = 0xb8; // movabs $to, %rax; jmp *%rax
  memcpy(at + 2, &to, 8);
  at[10] = 0xff, at[11] = 0xe0;
}

KEEP void apply(struct hook *hooks, int n) {
  while (n--) redirect(hooks[n].from, hooks[n].to);
}

int main(void) {
  struct hook *hooks = OPAQUE((struct hook *)malloc(2 * sizeof *hooks));
  hooks[0] = (struct hook){by_table, mock};
  hooks[1] = (struct hook){tiny, mock};
  EXPECT(by_argument(3) + by_table(3) + tiny(3) + bystander(3), 37);
  redirect(by_argument, mock);
  apply(hooks, 2);
  EXPECT(by_argument(3) + by_table(3) + tiny(3) + bystander(3), 3010);
  return 0;
}
