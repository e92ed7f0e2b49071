// Functions that are copied as one, and reached by a base and an offset, as V8's built-ins are.
// The address passes through the heap, where no tracing can follow it.
//
// build: gcc -O2 bfd pie|nopie
// build: gcc -O0 bfd pie
// build: clang -O2 lld shared
// moves: main install
// stays: outer inner
#include "asm.h"
#include <string.h>
#include <sys/mman.h>

HIDDEN int outer(int);
HIDDEN extern const unsigned blob_size, inner_offset;

TEXT(R"(
.p2align 6
FUNC outer
  push %rbx
  .cfi_adjust_cfa_offset 8
  call .Linner
  pop %rbx
  .cfi_adjust_cfa_offset -8
  add %eax, %eax
  ret
END outer
.p2align 6
.Linner:
FUNC inner
  lea 1(%rdi), %eax
  add $20, %eax
  ret
END inner
.Lblob_end:
.p2align 6
.pushsection .rodata
.globl blob_size, inner_offset
.hidden blob_size, inner_offset
.p2align 2
blob_size: .long .Lblob_end - outer
inner_offset: .long .Linner - outer
.popsection
)");

struct blob { const void *code; };

KEEP char *install(struct blob *b) {
  char *copy = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memcpy(copy, b->code, blob_size);
}

int main(void) {
  struct blob *b = OPAQUE((struct blob *)malloc(sizeof *b));
  b->code = outer;
  char *copy = install(b);
  EXPECT(((int (*)(int))copy)(0), 42);
  EXPECT(((int (*)(int))(copy + inner_offset))(1), 22);
  return 0;
}
