// Jump tables as compilers make them: back to back, nested, in a loop, with no
// bounds check, and with cases in a cold part or that cannot be reached.
//
// portable: yes
// build: gcc -O0|-O2|-Os bfd pie|nopie
// build: clang -O0|-O2 lld pie|nopie
// build: gcc -O3 gold|mold shared
// moves: dense nested in_loop unchecked with_cold_cases constant_index
// free: dense nested in_loop unchecked with_cold_cases
#include "check.h"

KEEP long note(long x) { return OPAQUE(x) * 3 + 1; }
KEEP __attribute__((cold)) long rare(long x) { return OPAQUE(x) - 1000; }

#define CASES(x)                  \
  case 0: x += note(1); break;    \
  case 1: x ^= note(x); break;    \
  case 2: x = note(x) * 5; break; \
  case 3: x -= 17; break;         \
  case 4: x = x * x % 999; break; \
  case 5: x = note(note(x)) / 7; break;

KEEP long dense(unsigned char kind, long x) {
  switch (kind) { CASES(x) }
  return x;
}

KEEP long nested(int outer, long inner, long x) {
  switch (outer) {
    CASES(x)
  case 6:
    switch (inner - 3) { CASES(x) }
    x++;
  }
  return x;
}

KEEP long in_loop(const char *kinds) {
  long x = 1;
  for (; *kinds; kinds++)
    switch (*kinds - 'a') { CASES(x) }
  return x;
}

KEEP long unchecked(unsigned kind, long x) {
  switch (kind) {
    CASES(x)
  case 9: return 9;
  default: __builtin_unreachable();
  }
  return x;
}

KEEP long with_cold_cases(int kind, long x) {
  switch (kind) {
    CASES(x)
  case 6: x = rare(x); break;
  case 7: x = rare(rare(x)) + 1; break;
  case 8: abort();
  }
  return note(x) + x;
}

KEEP long constant_index(long x) {
  switch (4) { CASES(x) }
  return x;
}

int main(void) {
  for (int kind = 0; kind < 8; kind++) {
    SHOW(dense(kind, 40));
    SHOW(nested(kind, 0, 41));
    SHOW(nested(6, kind + 2, 42));
    SHOW(unchecked(kind < 6 ? kind : 9, 43));
    SHOW(with_cold_cases(kind, 44));
  }
  SHOW(in_loop("abcdefzfedcba"));
  EXPECT(constant_index(10), 100);
  return 0;
}
