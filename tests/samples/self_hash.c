// A module that hashes its own code between two symbols, as FIPS modules do.
//
// build: gcc -O2 bfd pie|nopie
// build: clang -O2 lld shared
// moves: main hash
// stays: module_first module_second
#include "asm.h"

HIDDEN int module_first(int), module_second(int);
HIDDEN extern const unsigned char module_start[], module_end[];

TEXT(R"(
.globl module_start, module_end
.hidden module_start, module_end
module_start:
FUNC module_first
  test %edi, %edi
  jz 1f
  call module_second
  ret
1:
  jmp outside
END module_first
.p2align 4
FUNC module_second
  lea 2(%rdi), %eax
  ret
END module_second
module_end:
FUNC outside
  mov $9, %eax
  ret
END outside
)");

KEEP unsigned hash(const unsigned char *from, const unsigned char *to) {
  unsigned value = 2166136261;
  while (from < to) value = (value ^ *from++) * 16777619;
  return value;
}

int main(void) {
  EXPECT(module_first(0), 9);
  EXPECT(module_first(1), 3);
  SHOW(module_end - module_start);
  SHOW(hash(module_start, module_end));
  return 0;
}
