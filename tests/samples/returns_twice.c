// Calls that return twice or on another stack: setjmp, its builtin, vfork and
// swapcontext.
//
// portable: yes
// build: gcc -O0|-O2 bfd pie
// build: gcc -O2 gold static
// build: clang -O2 lld nopie
// moves: retries spawns coroutine
#include "check.h"
#include <setjmp.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static jmp_buf again;
static void *builtin_buffer[5];
static ucontext_t main_context, other_context;
static volatile int turns;

KEEP void retry(int attempt) { longjmp(again, attempt); }
KEEP int retries(void) {
  volatile int attempts = 0;
  setjmp(again);
  if (++attempts < 4) retry(attempts);
  return attempts;
}

#if defined __clang__ && defined __aarch64__ // which lacks these
#define __builtin_setjmp(buffer) setjmp(again)
#define __builtin_longjmp(buffer, value) longjmp(again, value)
#endif
KEEP void builtin_jump(void) { __builtin_longjmp(builtin_buffer, 1); }
KEEP int builtin_catch(void) {
  if (__builtin_setjmp(builtin_buffer)) return 2;
  builtin_jump();
  return 1;
}

KEEP int spawns(void) {
  int status;
  if (vfork() == 0) _exit(9);
  wait(&status);
  return WEXITSTATUS(status);
}

KEEP void coroutine(void) {
  while (++turns < 3) swapcontext(&other_context, &main_context);
}

int main(void) {
  static char stack[65536];
  EXPECT(retries(), 4);
  EXPECT(builtin_catch(), 2);
  EXPECT(spawns(), 9);
  getcontext(&other_context);
  other_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  other_context.uc_link = &main_context;
  makecontext(&other_context, coroutine, 0);
  for (int i = 1; i <= 3; i++) {
    swapcontext(&main_context, &other_context);
    EXPECT(turns, i);
  }
  return 0;
}
