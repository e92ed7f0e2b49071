// Room for patching at each function's entry, or partly before it.
//
// build: gcc -O2 bfd pie|nopie -fpatchable-function-entry=5 -DBEFORE=0
// build: gcc -O2 bfd pie -fpatchable-function-entry=7,2 -DBEFORE=2
// build: clang -O2 lld pie -fpatchable-function-entry=5 -DBEFORE=0
// build: clang -O2 lld nopie -fpatchable-function-entry=7,2 -DBEFORE=2
// sections: __patchable_function_entries
// free: traced room main
#include "check.h"
#include <string.h>

extern const char *const __start___patchable_function_entries[], *const __stop___patchable_function_entries[];

KEEP int traced(int x) { return x > 3 ? x * OPAQUE(2) : x - 1; }

// room finds the function in the table, and checks that nops are still there.
KEEP int room(const char *function) {
  for (const char *const *entry = __start___patchable_function_entries;
       entry < __stop___patchable_function_entries; entry++)
    if (*entry + BEFORE == function)
      return !memcmp(*entry, "\x90\x90", BEFORE) &&
             (!memcmp(function, "\x90\x90\x90\x90\x90", 5) || !memcmp(function, "\x0f\x1f\x44\x00", 4));
  return 0;
}

int main(void) {
  EXPECT(traced(5), 10);
  EXPECT(room((char *)traced), 1);
  EXPECT(room((char *)main), 1);
  return 0;
}
