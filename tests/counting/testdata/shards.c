// Counts from many places at once, in the way that its argument names. It prints how many pieces of work it did.
#define _GNU_SOURCE
#include "work.h"
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUND = 20000, ROUNDS = 50, WORKERS = 4 };
static atomic_long *pieces;
static void (*volatile work_pointer)(long) = work;

KEEP void some(long times) {
  repeat(times);
  for (long i = 0; i < times; i++) work_pointer(i);
  *pieces += 2 * times;
}

static void on_alarm(int unused) { some(4); }

// wander moves to another processor after each round.
static void *wander(void *unused) {
  for (int i = 0; i < ROUNDS; i++) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((sched_getcpu() + 1) % get_nprocs(), &one);
    sched_setaffinity(0, sizeof one, &one);
    some(ROUND);
  }
  return NULL;
}

static int in_clone(void *unused) { return wander(NULL), 0; }

// add_long keeps the carry from one round of its loop to the next, and across two ways through it.
KEEP void add_long(unsigned long *sum, const unsigned long *addend, long words) {
  __asm__ volatile("clc\n1: mov (%1),%%rax\njnc 2f\nnop\n2: adc %%rax,(%0)\nlea 8(%0),%0\nlea 8(%1),%1\ndec %2\njnz 1b"
                   : "+r"(sum), "+r"(addend), "+r"(words) : : "rax", "cc", "memory");
}

static void crowd(void) {
  pthread_t threads[WORKERS];
  signal(SIGALRM, on_alarm);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  for (int i = 0; i < WORKERS; i++) pthread_create(&threads[i], NULL, wander, NULL);
  for (int i = 0; i < WORKERS; i++) pthread_join(threads[i], NULL);
  signal(SIGALRM, SIG_IGN);
}

int main(int argc, char **argv) {
  pieces = mmap(NULL, sizeof *pieces, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (!strcmp(argv[1], "crowd")) {
    pid_t child = fork();
    crowd();
    if (!child) raise(SIGKILL);
  } else if (!strcmp(argv[1], "vfork")) {
    pthread_t thread;
    pthread_create(&thread, NULL, wander, NULL);
    if (!vfork()) wander(NULL), _exit(0);
    pthread_join(thread, NULL);
  } else if (!strcmp(argv[1], "carry")) {
    unsigned long sum[] = {-1, -1, 5, -1, 7}, addend[] = {1, 0, 0, 1, 0};
    add_long(sum, addend, 5);
    for (int i = 0; i < 5; i++) SHOW(sum[i]);
#ifdef CLONES
  } else if (!strcmp(argv[1], "clone")) {
    static char stack[1 << 16] __attribute__((aligned(16)));
    clone(in_clone, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
    wander(NULL);
#endif
  } else if (!strcmp(argv[1], "cut")) { // as on a full disk, stores to the shards fault
    if (truncate(argv[2], atol(argv[3]))) return 1;
    some(ROUND);
  } else {
    some(4);
  }
  while (wait(NULL) > 0) {}
  printf("%ld", *pieces);
  return 0;
}
