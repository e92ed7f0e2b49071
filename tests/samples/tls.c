// All four TLS models and TLS descriptors: as compiled in the library, and
// relaxed by the linker in the program.
//
// build: gcc -O2 bfd|gold|lld|mold pie -fPIC
// build: gcc -O2 bfd|gold|lld|mold pie -fPIC -mtls-dialect=gnu2
// build: gcc -O2 bfd|lld nopie -fPIC -fno-plt
// build: clang -O0|-O2 lld nopie -fPIC
// build: musl -O2 bfd pie -fPIC
// flags: -pthread
// library: linked
// moves: library_sum program_sum local_exec_sum
#include "check.h"
#include <pthread.h>

#define MODEL(name) __thread __attribute__((tls_model(name)))

#ifdef LIBRARY
MODEL("global-dynamic") int library_general = 1;
MODEL("initial-exec") int library_initial = 2;
static MODEL("local-dynamic") int first = 3, second = 4;

KEEP int library_sum(int step) {
  if (step) first += step, second += step, library_general += step, library_initial += step;
  return library_general + library_initial + first + second;
}
#else
extern MODEL("global-dynamic") int library_general;
extern MODEL("initial-exec") int library_initial;
MODEL("global-dynamic") int general = 10;
MODEL("initial-exec") int initial = 20;
MODEL("local-exec") int fixed = 50;
static MODEL("local-dynamic") int first = 30, second = 40;
int library_sum(int);

KEEP int program_sum(int step) {
  if (step) first += step, second += step, general += step, initial += step;
  return general + initial + first + second + library_general + library_initial;
}
KEEP int local_exec_sum(int step) { return fixed += step; }

static void *check(void *unused) {
  EXPECT(library_sum(0), 10);
  EXPECT(program_sum(0), 103);
  EXPECT(library_sum(1), 14);
  EXPECT(program_sum(1), 109);
  EXPECT(local_exec_sum(1), 51);
  return NULL;
}

int main(void) {
  pthread_t thread;
  check(NULL);
  pthread_create(&thread, NULL, check, NULL);
  return pthread_join(thread, NULL);
}
#endif
