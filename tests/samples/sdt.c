// SystemTap probes: a note gives the address of a nop. The program never reads
// it, so TestProbeNotesNameTheirNops does.
//
// build: gcc -O2 bfd pie|nopie
// build: clang -O2 lld shared
// sections: .note.stapsdt
// moves: main
#include "check.h"

__asm__(R"(
.pushsection .stapsdt.base, "a", @progbits
_.stapsdt.base: .byte 0
.popsection
)");

#define PROBE(name)                                              \
  __asm__ volatile("990: nop\n"                                  \
                   ".pushsection .note.stapsdt, \"\", @note\n"   \
                   ".balign 4\n"                                 \
                   ".long 8, 992f-991f, 3\n"                     \
                   ".asciz \"stapsdt\"\n"                        \
                   "991: .quad 990b, _.stapsdt.base, 0\n"        \
                   ".asciz \"sample\", \"" name "\", \"\"\n"     \
                   "992: .balign 4\n"                            \
                   ".popsection")

KEEP int collatz(long n) {
  int steps = 0;
  PROBE("begin");
  for (; n != 1; steps++)
    if (n % 2) {
      PROBE("odd");
      n = 3 * n + 1;
    } else {
      n /= 2;
    }
  PROBE("end");
  return steps;
}

int main(void) {
  EXPECT(collatz(OPAQUE(27)), 111);
  return 0;
}
