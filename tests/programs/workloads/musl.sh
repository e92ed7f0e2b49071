# musl, which is its own loader and relocates itself.
# toolchain: gcc, assembly
# debian: musl-tools
# files: /usr/lib/x86_64-linux-musl/libc.so
# ci: yes

prepare() {
  musl-gcc -O2 -fno-builtin -xc - -o bin/work <<'END'
#include <math.h>
#include <pthread.h>
#include <regex.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sigjmp_buf back;
static void leave(int signal) { siglongjmp(back, signal); }
static int compare(const void *a, const void *b) { return strcmp(a, b); }
static void say(void *text) { puts(text); }
static void *wait_for_ever(void *text) {
  pthread_cleanup_push(say, text);
  for (;;) pause();
  pthread_cleanup_pop(0);
}

int main(int argc, char **argv) {
  static char numbers[30000][32];
  for (int i = 0; i < 30000; i++) snprintf(numbers[i], 32, "%.12g", sin(i) * pow(i, 1.5));
  qsort(numbers, 30000, 32, compare);
  printf("%a\n", strtod(numbers[15000], NULL));
  if (argc == 1) return 0;
  pthread_t thread;
  pthread_create(&thread, NULL, wait_for_ever, "cancelled");
  usleep(20000);
  pthread_cancel(thread);
  pthread_join(thread, NULL);
  signal(SIGUSR1, leave);
  if (!sigsetjmp(back, 1)) raise(SIGUSR1);
  regex_t pattern;
  regcomp(&pattern, "^(a|l)+$", REG_EXTENDED);
  printf("%d %Lg\n", regexec(&pattern, argv[1], 0, NULL, 0), expl(2) * logl(3));
}
END
}

train() {
  work
}

beyond() {
  work all
}
