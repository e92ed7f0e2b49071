// Leaves a thread through cleanups, which the C personality routine runs.
#include <pthread.h>
#include <stdio.h>

const char spare[1 << 16] __attribute__((section(".spare"), used)) = {1};

static void drop(int *id) { printf("drop %d\n", *id); }

__attribute__((noinline)) static void descend(int depth) {
  int id __attribute__((cleanup(drop))) = depth;
  if (depth == 0) pthread_exit(0);
  descend(depth - 1);
}

int main(void) { descend(3); }
