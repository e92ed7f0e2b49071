// An undefined weak function stays null, even if it has a PLT entry.
//
// portable: yes
// build: gcc -O2 bfd|lld pie|nopie|static|shared
// build: clang -O2 gold|mold pie
// moves: call_if_present present
#include "check.h"

extern int absent(void) __attribute__((weak));
KEEP __attribute__((weak)) int present(void) { return 7; }

KEEP int call_if_present(void) { return (absent ? absent() : 100) + present(); }

int main(void) {
  EXPECT(call_if_present(), 107);
  EXPECT(OPAQUE(&absent) == 0, 1);
  return 0;
}
