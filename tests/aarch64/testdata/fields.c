// Each way in which an instruction names a place.
//
// build: gcc -O2 bfd pie
// build: clang -O2 lld pie
// build: gcc -O2 bfd nopie -mcmodel=tiny
// build: clang -O0 lld pie -mcmodel=tiny
// moves: near_data near_words far_test near_tail shared_page with_pool word_cases
// free: near_data near_words far_test near_tail shared_page word_cases
#include "asm.h"

__attribute__((visibility("hidden"))) const long table[] = {-5, 7};
KEEP long twice(long x) { return 2 * x; }
KEEP long thrice(long x) { return 3 * x; }
long (*volatile pointer)(long) = twice;

FUNCTION(near_data, "adr x1, table\n ldr x0, [x1, x0, lsl 3]\n ret");
FUNCTION(near_words, "ldr x0, table + 8\n ldr w1, table + 8\n ldrsw x2, table\n add x0, x0, x1\n add x0, x0, x2\n ret");
FUNCTION(near_function, "adr x0, twice\n ret");
FUNCTION(near_vector, "ldr d0, table + 8\n fmov x0, d0\n ret");
FUNCTION(tripled, "add x0, x0, x0, lsl 1\n ret");
FUNCTION(near_tail, "cmp x0, 5\n b.lt twice\n tbz x0, 0, tripled\n mov x0, 1\n ret");

// In a new order, the test's target is beyond its 32 KiB, and in a probed one the branch's beyond its 1 MiB.
FUNCTION(far_test, "tbnz x0, 0, 1f\n cbz x0, 2f\n"
                   ".rept 40\n cmp x0, 77\n b.eq 1f\n .rept 190\n add x0, x0, 1\n .endr\n .endr\n"
                   "1: add x0, x0, 1\n 2: tbz x0, 40, 3f\n .rept 3000\n add x0, x0, 2\n .endr\n 3: tbz x0, 1, 4f\n add x0, x0, 3\n 4: ret");

// One page serves two additions, in other blocks.
FUNCTION(shared_page, "adrp x1, thrice\n cbz x0, 1f\n add x0, x1, :lo12:thrice\n ret\n 1: add x0, x1, :lo12:thrice\n ret");

// The pool's words read as a call, a jump and a page.
FUNCTION(with_pool, "ldr x0, 1f\n ldr w1, 2f\n add x0, x0, x1\n ret\n .balign 8\n 1: .word 0x97ffffe0, 0x17fffff0\n 2: .word 0x90000000");

// Compilers size assembly by its lines.
#define TIMES_8(text) text text text text text text text text
#define CASE(n) case n: __asm__ volatile(TIMES_8(TIMES_8(TIMES_8(TIMES_8("add %0, %0, " #n "\n")))) : "+r"(x)); break;
KEEP long word_cases(long x) {
  switch (x) { CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9) CASE(10) CASE(11) CASE(12) CASE(13) CASE(14) CASE(15) CASE(16) }
  return x;
}

int main(void) {
  EXPECT(near_data(1), 7);
  EXPECT(near_words(0), 9);
  EXPECT(near_function(0) == (long)pointer, 1);
  EXPECT(near_vector(0), 7);
  EXPECT(near_tail(3) + near_tail(6) + near_tail(7), 25);
  for (long x = 0; x < 5; x++) SHOW(far_test(x) + far_test(x << 40));
  EXPECT(shared_page(0) == (long)OPAQUE(&thrice) && shared_page(1) == shared_page(0), 1);
  EXPECT(((long (*)(long))shared_page(1))(5), 15);
  EXPECT(with_pool(0), 0x17fffff097ffffe0 + 0x90000000);
  for (long x = 0; x < 18; x++) SHOW(word_cases(x));
}
