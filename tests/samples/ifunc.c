// Indirect functions: called, stored in data and exported. Their relocations
// lie in both dynamic tables, among those that lazy binding finds by index.
//
// portable: yes
// build: gcc -O2 bfd|lld pie|nopie|static|static-pie|shared
// build: clang -O2 gold|mold pie|nopie
// flags: -Wl,-z,lazy
// moves: resolve_called resolve_stored quadrupled quintupled
#include "check.h"
#include <unistd.h>

typedef int function(int);
KEEP int doubled(int x) { return 2 * x; }
KEEP int tripled(int x) { return 3 * x; }
KEEP static int quadrupled(int x) { return 4 * x; }
KEEP static int quintupled(int x) { return 5 * x; }
KEEP static function *resolve_called(void) { return OPAQUE(1) ? quadrupled : quintupled; }
KEEP static function *resolve_stored(void) { return OPAQUE(0) ? quadrupled : quintupled; }

__attribute__((visibility("hidden"))) int called(int) __attribute__((ifunc("resolve_called")));
__attribute__((visibility("hidden"))) int stored(int) __attribute__((ifunc("resolve_stored")));
int exported(int) __attribute__((ifunc("resolve_called")));
function *volatile pointers[] = {doubled, stored, tripled};

int main(void) {
  EXPECT(getpid() > 0, 1);
  EXPECT(called(2), 8);
  EXPECT(exported(3), 12);
  EXPECT(pointers[0](1) + pointers[1](10) + pointers[2](100), 352);
  EXPECT(getppid() >= 0, 1);
  return 0;
}
