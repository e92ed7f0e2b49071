// Neighbours whose addresses are taken together, as callbacks: they are no range of code.
//
// portable: yes
// build: gcc -O2 bfd pie|nopie
// free: get put
#include "check.h"

struct methods { long (*get)(long), (*put)(long); };

KEEP long get(long x) { return x % 3 ? x * 7 + 1 : x / 3; }
KEEP long put(long x) { return x % 5 ? x * 9 + 2 : x / 5; }
KEEP void fill(struct methods *m) { m->get = get, m->put = put; }

int main(void) {
  struct methods m;
  fill(&m);
  long sum = 0;
  for (int i = 0; i < 1000; i++) sum += m.get(i) + m.put(i);
  SHOW(sum);
  return 0;
}
