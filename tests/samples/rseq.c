// A restartable sequence: its descriptor gives a start, a length, and an abort
// address that follows a signature.
//
// build: gcc -O2 bfd pie|nopie
// build: clang -O2 lld shared
// sections: __rseq_cs
// moves: main
// stays: increment
#include "asm.h"
#include <string.h>

HIDDEN int increment(int *);
HIDDEN extern const struct { int version, flags; const char *start; long length; const char *abort; } descriptor;

TEXT(R"(
FUNC increment
1:
  mov (%rdi), %eax
  test %eax, %eax
  js 3f
  inc %eax
  mov %eax, (%rdi)
2:
  ret
  .byte 0x0f, 0xb9, 0x3d
  .long 0x53053053
3:
  mov $-1, %eax
  ret
END increment

.section __rseq_cs, "aw"
.p2align 5
descriptor:
  .long 0, 0
  .quad 1b, 2b-1b, 3b
)");

int main(void) {
  int counter = 1;
  EXPECT(increment(&counter), 2);
  counter = -5;
  EXPECT(increment(&counter), -1);
  EXPECT(descriptor.start == (char *)increment, 1);
  EXPECT(memcmp(descriptor.start + descriptor.length - 2, "\x89\x07", 2), 0);
  EXPECT(memcmp(descriptor.abort - 4, "\x53\x30\x05\x53", 4), 0);
  return 0;
}
