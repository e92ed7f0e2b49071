// Code in a named section stays between its start and stop symbols, and the
// linker's other boundary symbols keep their meaning.
//
// portable: yes
// build: gcc -O2 bfd|gold|lld|mold pie
// build: clang -O2 bfd|lld nopie
// moves: main outside
// stays: inside_a inside_b
#include "check.h"

extern const char __start_guarded[], __stop_guarded[], __executable_start[], etext[], _end[];
static char zeroed[100];

KEEP int outside(int x) { return x + 1; }
KEEP __attribute__((section("guarded"))) int inside_a(int x) { return outside(x) * 2; }
KEEP __attribute__((section("guarded"))) int inside_b(int x) { return x ? inside_a(x) + 1 : 0; }
KEEP __attribute__((section("following"))) int next_door(void) { return 3; }

KEEP int is_guarded(const char *address) { return address >= __start_guarded && address < __stop_guarded; }

int main(void) {
  EXPECT(inside_b(2) + next_door(), 10);
  EXPECT(is_guarded((char *)inside_a) + is_guarded((char *)inside_b), 2);
  EXPECT(is_guarded((char *)outside) + is_guarded((char *)next_door), 0);
  SHOW(__stop_guarded - __start_guarded);
  EXPECT(OPAQUE(&etext[0]) > __executable_start, 1);
  EXPECT(OPAQUE(&_end[0]) >= zeroed + 100, 1);
  return 0;
}
