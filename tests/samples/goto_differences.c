// Computed goto through differences of labels, which leave no relocation.
//
// portable: yes
// build: gcc -O0|-O2|-Os bfd pie|nopie
// build: clang -O0|-O2 lld pie|nopie
// moves: run beside_switch
#include "check.h"

#define NEXT goto *(&&add + offsets[(int)*code++])

KEEP long run(const char *code) {
  static const int offsets[] = {&&stop - &&add, 0, &&multiply - &&add, &&negate - &&add};
  long value = 0;
  NEXT;
add: value += 3; NEXT;
multiply: value *= OPAQUE(5); NEXT;
negate: value = -value; NEXT;
stop: return value;
}

// One jump that is understood must not vouch for the others.
KEEP long beside_switch(int kind, const char *code) {
  static const int offsets[] = {&&stop - &&add, 0, &&multiply - &&add};
  long value = OPAQUE(1);
  switch (kind) {
  case 0: value += 1; break;
  case 1: value *= OPAQUE(7); break;
  case 2: value -= OPAQUE(9); break;
  case 3: value <<= OPAQUE(4); break;
  case 4: value ^= OPAQUE(33); break;
  }
  NEXT;
add: value += 3; NEXT;
multiply: value *= OPAQUE(5); NEXT;
stop: return value;
}

int main(void) {
  EXPECT(run(OPAQUE(&"\1\2\1\3"[0])), -18);
  for (int kind = 0; kind < 6; kind++) SHOW(beside_switch(kind, OPAQUE(&"\1\2\1"[0])));
  return 0;
}
