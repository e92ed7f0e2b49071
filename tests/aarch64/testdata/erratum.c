// Sequences that meet Cortex-A53 erratum 843419 where they lie, so that the linker mends them,
// and many more that would at some address.
//
// build: gcc -O2 bfd pie -Wl,--fix-cortex-a53-843419=adrp
// build: gcc -O2 bfd pie|nopie -Wl,--fix-cortex-a53-843419=full
// build: clang -O2 lld pie -Wl,--fix-cortex-a53-843419
// moves: mended prone
#include "asm.h"

__attribute__((visibility("hidden"))) long value = 21;
KEEP long twice(long x) { return 2 * x; }
long (*volatile pointer)(long) = twice;

#define SEQUENCE "adrp x1, value\n ldr x2, [sp]\n ldr x1, [x1, :lo12:value]\n add x0, x0, x1\n"
__asm__(".text\n.balign 4096\n.skip 4096 - 12");
FUNCTION(mended, SEQUENCE "ret");
__asm__(".text\n.balign 4096\n.skip 4096 - 12");
FUNCTION(mended_address, "adrp x1, twice\n ldr x2, [sp]\n ldrb w2, [x1, 4]\n add x0, x1, :lo12:twice\n ret");
FUNCTION(prone, ".rept 200\n" SEQUENCE "add x0, x0, 1\n .endr\n ret");

int main(void) {
  EXPECT(mended(1), 22);
  EXPECT(mended_address(0) == (long)pointer, 1);
  EXPECT(prone(0), 4400);
}
