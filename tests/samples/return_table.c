// A table of return addresses that a callee searches, as OCaml's collector does: as pointers, and as distances.
//
// build: gcc -O2 bfd pie|nopie -DRELATIVE=0
// build: gcc -O2 bfd pie|nopie -DRELATIVE=1
// build: clang -O2 lld pie -DRELATIVE=1
// moves: main frame_size
// stays: mutator
#include "asm.h"

#if RELATIVE
#define RECORD ".long 1b - ., 0; .quad \\size"
#else
#define RECORD ".quad 1b, \\size"
#endif

struct frame { long where, size; };
HIDDEN extern const struct frame frames[], frames_end[];
HIDDEN long mutator(int);

TEXT(R"(
.macro SAFEPOINT size
  call frame_size
1:
  add %rax, %rbx
  .pushsection .data.frames, "aw"
)" RECORD R"(
  .popsection
.endm
.pushsection .data.frames, "aw"
.p2align 3
.globl frames, frames_end
.hidden frames, frames_end
frames:
.popsection
FUNC mutator
  push %rbx
  .cfi_adjust_cfa_offset 8
  xor %ebx, %ebx
  SAFEPOINT 1
  SAFEPOINT 20
  SAFEPOINT 300
  SAFEPOINT 4000
  SAFEPOINT 50000
  mov %rbx, %rax
  pop %rbx
  .cfi_adjust_cfa_offset -8
  ret
END mutator
.pushsection .data.frames, "aw"
frames_end:
.popsection
)");

HIDDEN KEEP long frame_size(void) {
  const char *caller = __builtin_return_address(0);
  for (const struct frame *f = frames; f < frames_end; f++)
    if ((RELATIVE ? (const char *)f + (int)f->where : (const char *)f->where) == caller) return f->size;
  return -1000000;
}

int main(void) {
  EXPECT(mutator(0), 54321);
  return 0;
}
