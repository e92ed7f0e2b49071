// Every way in which the loader calls a file: the three arrays, DT_INIT and DT_FINI.
//
// portable: yes
// build: gcc -O2 bfd|gold|lld|mold pie|nopie
// build: clang -O2 lld static|static-pie
// build: gcc -O2 bfd static|static-pie
// flags: -Wl,-init=by_init_tag,-fini=by_fini_tag
// moves: _start before_all early late last by_init_tag by_fini_tag
#include "check.h"

static volatile long order;

KEEP void before_all(int argc, char **argv) { order = order * 10 + argc; }
__attribute__((section(".preinit_array"), used)) static void (*preinit)(int, char **) = before_all;

// Static programs ignore both tags.
KEEP void by_init_tag(void) { puts("DT_INIT"); }
KEEP void by_fini_tag(void) { puts("DT_FINI"); }

KEEP __attribute__((constructor(200))) void early(void) { order = order * 10 + 2; }
KEEP __attribute__((constructor)) void late(void) { order = order * 10 + 3; }
KEEP __attribute__((destructor)) void first(void) { puts("first destructor"); }
KEEP __attribute__((destructor(200))) void last(void) { puts("last destructor"); }

int main(void) {
  EXPECT(order, 123);
  return 0;
}
