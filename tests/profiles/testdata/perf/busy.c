// Burns processor time in a library, a thread, a forked child, and another child
// before and after an exec, each in a function of its own.
//
// build: gcc -O1 bfd|gold|lld|mold pie|nopie
// library: linked
// flags: -pthread
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../../../samples/check.h"

// Going by the thread's own clock gives the same number of samples on a slow or busy machine.
static inline long milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define BURN(name)                                              \
  KEEP void *name(void *unused) {                               \
    volatile long sink = 0;                                     \
    for (long end = milliseconds() + 40; milliseconds() < end;) \
      for (int i = 0; i < 100000; i++) {                        \
        if (sink == -1) puts("never");                          \
        sink += i;                                              \
      }                                                         \
    return unused;                                              \
  }

#ifdef LIBRARY
BURN(in_library)
#else
void *in_library(void *);
BURN(in_parent) BURN(in_thread) BURN(in_child) BURN(before_exec) BURN(after_exec)

int main(int argc, char **argv) {
  if (argc > 1) return after_exec(0) != 0;
  if (fork() == 0) return in_child(0) != 0;
  if (fork() == 0) {
    before_exec(0);
    execl(argv[0], argv[0], "again", (char *)0);
    return 1;
  }
  pthread_t thread;
  pthread_create(&thread, 0, in_thread, 0);
  in_parent(0);
  in_library(0);
  pthread_join(thread, 0);
  for (int status; wait(&status) > 0;) EXPECT(status, 0);
  return 0;
}
#endif
