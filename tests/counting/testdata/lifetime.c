// Does 1000 pieces of work, and then what its argument names.
#include "work.h"
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *action;
static int is(const char *name) { return !strcmp(action, name); }

// The compiler cannot tell that this never returns.
KEEP void finish(void) {
  if (is("exit")) exit(0);
  if (is("_exit")) _exit(0);
  if (is("abort")) abort();
  if (is("kill")) raise(SIGKILL);
  if (is("exec")) execl("/bin/true", "true", NULL);
}

MARK(unwound)
KEEP void descend(int depth) {
  if (depth) descend(depth - 1);
  else finish();
  unwound();
}

static void (*volatile repeat_pointer)(long) = repeat, (*volatile work_pointer)(long) = work;
KEEP void *thread(void *unused) {
  repeat_pointer(200000);
  for (long i = 0; i < 200000; i++) work_pointer(i);
  return NULL;
}

static jmp_buf back;
MARK(tried) MARK(stayed) MARK(returned) MARK(landed)
KEEP void maybe_jump(int i) {
  if (i % 4) longjmp(back, 1);
  stayed();
}
KEEP void between(int i) {
  tried();
  maybe_jump(i);
  returned();
}
KEEP void jump_often(void) {
  for (volatile int i = 0; i < 4000; i++)
    if (setjmp(back)) landed();
    else between(i);
}

int main(int argc, char **argv) {
  action = argc > 1 ? argv[1] : "return";
  repeat(1000);
  if (is("threads")) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, thread, NULL);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  } else if (is("fork")) {
    for (int i = 0; i < 3; i++)
      if (fork() == 0) repeat(100), exit(0);
    while (wait(NULL) > 0) repeat(20);
  } else if (is("longjmp")) {
    jump_often();
  } else if (is("serve")) {
    for (long times; puts("ready"), fflush(stdout), scanf("%ld", &times) == 1;) repeat(times);
  } else if (is("pid")) {
    printf("%d", getpid());
  } else if (is("state")) {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    SHOW(sigismember(&blocked, SIGXFSZ));
    SHOW(signal(SIGXFSZ, SIG_DFL) == SIG_DFL);
    for (int fd = 0; fd < 1024; fd++)
      if (fcntl(fd, F_GETFD) >= 0) SHOW(fd);
  } else {
    descend(500);
  }
  return 0;
}
