// A function has one address, seen from the program, a library or dlsym.
// Without PIE, that of a library's function is its PLT entry in the program.
//
// portable: yes
// build: gcc -O2 bfd|gold|lld|mold pie|nopie
// build: clang -O0 lld pie
// build: musl -O2 bfd pie
// flags: -rdynamic
// library: linked
// moves: in_library in_program twin_a twin_b
#define _GNU_SOURCE
#include "check.h"
#include <dlfcn.h>

typedef int function(void);
function in_library, in_program, interposed, call_interposed;
function *library_view(int);

#ifdef LIBRARY
KEEP int in_library(void) { return 1; }
KEEP int interposed(void) { return -1; }
int call_interposed(void) { return interposed(); }
function *in_data[] = {in_library, in_program};
function *library_view(int i) { return i == 2 ? in_library : i == 3 ? in_program : in_data[i]; }
#else
KEEP int in_program(void) { return 2; }
KEEP int interposed(void) { return 3; }
KEEP int twin_a(void) { return 4; }
KEEP int twin_b(void) { return 4; }
int alias(void) __attribute__((alias("twin_a")));
function *volatile stored[] = {in_library, in_program};

int main(void) {
  for (int i = 0; i < 4; i++) {
    EXPECT(library_view(i) == (i % 2 ? in_program : in_library), 1);
    EXPECT(library_view(i) == stored[i % 2], 1);
    EXPECT(library_view(i)(), 1 + i % 2);
  }
  EXPECT(dlsym(RTLD_DEFAULT, "in_library") == in_library, 1);
  EXPECT(dlsym(RTLD_DEFAULT, "in_program") == in_program, 1);
  EXPECT(call_interposed(), 3);
  EXPECT(OPAQUE(&twin_a) == twin_b, 0);
  EXPECT(OPAQUE(&twin_a) == alias, 1);
  return 0;
}
#endif
