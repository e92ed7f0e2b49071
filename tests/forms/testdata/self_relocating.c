// A program that applies its own REL relocations, as no AArch64 loader at hand does.
//
// build: clang -O2 lld static-pie
// flags: -nostdlib -ffreestanding -Wl,-z,rel
#include <elf.h>

#define HIDDEN __attribute__((visibility("hidden")))
extern HIDDEN char __ehdr_start[];
extern HIDDEN Elf64_Dyn _DYNAMIC[];

static void call(long number, long a, long b, long c) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
}

static int letter(int x) { return x > 3 ? 'a' + x : '?'; }
static int digit(int x) { return x & 1 ? '0' + x : '!'; }
static int (*volatile table[])(int) = {letter, digit};

void _start(void) {
  Elf64_Rel *relocs = 0;
  unsigned long size = 0;
  for (Elf64_Dyn *d = _DYNAMIC; d->d_tag; d++) {
    if (d->d_tag == DT_REL) relocs = (Elf64_Rel *)(__ehdr_start + d->d_un.d_ptr);
    if (d->d_tag == DT_RELSZ) size = d->d_un.d_val;
  }
  for (unsigned long i = 0; i < size / sizeof *relocs; i++) *(volatile long *)(__ehdr_start + relocs[i].r_offset) += (long)__ehdr_start;
  char line[] = {table[0](4), table[1](5), '\n'};
  call(64, 1, (long)line, sizeof line);
  call(93, 0, 0, 0);
}
