// pthread_cancel and pthread_exit unwind a thread and run its cleanups.
//
// portable: yes
// build: gcc -O2 bfd pie|static -fexceptions
// build: clang -O2 lld nopie -fexceptions
// build: gcc -O2 mold pie
// build: musl -O2 bfd static
// flags: -pthread
// moves: blocks worker
#include "check.h"
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static sem_t started;
static long trail;

static void record(void *digit) { trail = trail * 10 + (long)digit; }

KEEP void blocks(void *result) {
  pthread_cleanup_push(record, (void *)1);
  sem_post(&started);
  if (result) pthread_exit(result);
  while (OPAQUE(1)) pause();
  pthread_cleanup_pop(0);
}

KEEP void *worker(void *result) {
  pthread_cleanup_push(record, (void *)2);
  blocks(result);
  pthread_cleanup_pop(0);
  return NULL;
}

int main(void) {
  sem_init(&started, 0, 0);
  for (long exits = 0; exits < 2; exits++) {
    pthread_t thread;
    void *result;
    trail = 0;
    pthread_create(&thread, NULL, worker, (void *)exits);
    sem_wait(&started);
    if (!exits) pthread_cancel(thread);
    pthread_join(thread, &result);
    EXPECT(result, exits ? (void *)1 : PTHREAD_CANCELED);
    EXPECT(trail, 12);
  }
  return 0;
}
