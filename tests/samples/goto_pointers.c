// Computed goto through the addresses of labels, kept in data or taken by code.
//
// portable: yes
// build: gcc -O0|-O2 bfd pie|nopie
// build: clang -O0|-O2 lld pie|nopie
// build: gcc -O3 mold|gold shared
// moves: from_table from_code threaded
// free: from_table
#include "check.h"

#define OPERATIONS(next)                \
  add: value += 3; goto *(next);        \
  multiply: value *= OPAQUE(5); goto *(next); \
  negate: value = -value; goto *(next); \
  stop: return value;

KEEP long from_table(const char *code) {
  static const void *const labels[] = {&&stop, &&add, &&multiply, &&negate};
  long value = 0;
  goto *labels[(int)*code++];
  OPERATIONS(labels[(int)*code++])
}

KEEP long from_code(const char *code) {
  void *volatile labels[4];
  labels[0] = &&stop, labels[1] = &&add, labels[2] = &&multiply, labels[3] = &&negate;
  long value = 0;
  goto *labels[(int)*code++];
  OPERATIONS(labels[(int)*code++])
}

// Called without code, threaded hands its labels to the caller.
void *const *exported;
KEEP long threaded(void **code) {
  static void *const labels[] = {&&stop, &&add, &&multiply, &&negate};
  long value = 0;
  exported = labels;
  if (!code) return 0;
  goto **code++;
  OPERATIONS(*code++)
}

int main(void) {
  EXPECT(from_table(OPAQUE(&"\1\2\1\3"[0])), -18);
  EXPECT(from_code(OPAQUE(&"\1\2\1\3"[0])), -18);
  threaded(OPAQUE((void **)0));
  void *code[] = {exported[1], exported[2], exported[1], exported[3], exported[0]};
  EXPECT(threaded(code), -18);
  return 0;
}
