// Exclusive loads and their stores, in one block and in several. The emulator fails a store if a probe's own came between.
//
// build: gcc -O2 bfd pie|static -mno-outline-atomics
// build: clang -O0|-O2 lld pie -mno-outline-atomics
// flags: -pthread
// moves: add swap_if
#include "asm.h"
#include <pthread.h>

long total;
KEEP void add(long n) { __atomic_fetch_add(&total, n, __ATOMIC_SEQ_CST); }
KEEP int swap_if(long old, long now) { return __atomic_compare_exchange_n(&total, &old, now, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); }

// Two ways lead to one store, and in the next to a store each.
FUNCTION(two_ways, "1: ldxr x1, [x0]\n tbz x1, 0, 2f\n add x1, x1, 2\n b 3f\n 2: add x1, x1, 1\n 3: stxr w2, x1, [x0]\n cbnz w2, 1b\n mov x0, x1\n ret");
FUNCTION(two_stores, "1: ldxr x1, [x0]\n tbz x1, 0, 2f\n add x1, x1, 2\n stxr w2, x1, [x0]\n b 3f\n"
                     "2: add x1, x1, 1\n stxr w2, x1, [x0]\n 3: cbnz w2, 1b\n mov x0, x1\n ret");

static void *work(void *unused) {
  for (int i = 0; i < 2000; i++) {
    add(1);
    for (long seen; seen = __atomic_load_n(&total, __ATOMIC_RELAXED), !swap_if(seen, seen + 1);) {}
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, work, 0);
  work(0);
  pthread_join(thread, 0);
  EXPECT(total, 8000);
  long word = 0;
  for (int i = 0; i < 3; i++) SHOW(two_ways((long)&word) + two_stores((long)&word)), word -= i;
}
