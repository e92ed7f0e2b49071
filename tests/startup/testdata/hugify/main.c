// Runs work in a thread and in a signal handler while the hook runs, and then prints what its memory is like.
// With an argument, it first changes its code as a breakpoint would.
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

long work(long), never_called(long);
extern char __ehdr_start[];

static pthread_t thread;
static atomic_int running, stop;
static long want;

static void check(int unused) {
  if (work(1) != want) abort();
}

static void *spin(void *unused) {
  for (running = 1; !stop;) check(0);
  return 0;
}

// The loader calls this before any start-up hook.
static void early(int argc, char **argv, char **env) {
  if (argc > 1) {
    // Through the heap, so that gobolt cannot see it and keep the function in place.
    char *volatile *cell = malloc(sizeof *cell);
    *cell = (char *)never_called;
    char *code = *cell, *page = (char *)((uintptr_t)code & -4096);
    if (mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC)) abort();
    *code ^= 1;
  }
  want = work(1);
  signal(SIGALRM, check);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, 0);
  if (pthread_create(&thread, 0, spin, 0)) abort();
  while (!running) sched_yield();
}
__attribute__((section(".preinit_array"), used)) static void (*slot)(int, char **, char **) = early;

int main(void) {
  signal(SIGALRM, SIG_IGN);
  stop = 1;
  pthread_join(thread, 0);
  long copied = 0, huge = 0, mapped = 0, shared = 0, size;
  int is_copy = 0, name;
  char line[4096], rights[5];
  for (FILE *maps = fopen("/proc/self/smaps", "r"); fgets(line, sizeof line, maps);) {
    unsigned long start, end;
    if (sscanf(line, "%lx-%lx %4s %*s %*s %*s %n", &start, &end, rights, &name) == 3) {
      is_copy = !strcmp(rights, "r-xp") && !line[name];
      copied += is_copy ? end - start : 0;
      mapped += end - start;
    } else if (is_copy && sscanf(line, "AnonHugePages: %ld", &size) == 1) {
      huge += size << 10;
    } else if (sscanf(line, "FilePmdMapped: %ld", &size) == 1) {
      shared += size << 10;
    }
  }
  printf("%ld %ld %ld %ld %lu %ld\n", work(2), copied, huge, mapped, (uintptr_t)__ehdr_start, shared);
}
