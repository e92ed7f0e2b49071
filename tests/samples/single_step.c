// Unwinds from a signal handler at every instruction of some functions, the
// jumps that a rewrite adds included, by setting the trap flag.
//
// build: gcc -O2|-Os bfd pie
// build: gcc -O2 bfd static
// build: clang -O0|-O2 lld nopie
// moves: stepped early_exits realigned
// free: early_exits realigned
#define _GNU_SOURCE
#include "check.h"
#include <signal.h>
#include <ucontext.h>
#include <unwind.h>

static volatile int stepping, steps, lost;
static void *volatile caller;

static _Unwind_Reason_Code find_caller(struct _Unwind_Context *context, void *found) {
  *(int *)found |= (void *)_Unwind_GetIP(context) == caller;
  return _URC_NO_REASON;
}

// The first signal sets the trap flag, and each later one is a step.
static void on_trap(int signal, siginfo_t *info, void *context) {
  greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
  *flags = stepping ? *flags | 0x100 : *flags & ~0x100;
  int found = 0;
  _Unwind_Backtrace(find_caller, &found);
  steps++;
  lost += !found;
}

KEEP long leaf(long x) { return OPAQUE(x) + 1; }
KEEP __attribute__((cold)) long rare(long x) { return leaf(x) * 2; }

KEEP long early_exits(long a, long b) {
  if (a == 0) return b;
  long c = leaf(a), d = leaf(b);
  if (a == 1) return c + d;
  if (a == 2) return leaf(c * d);
  if (a == 3) c += rare(d);
  for (long i = 0; i < a; i++) c += i % 2 ? leaf(d) : b;
  return c + d + a;
}

KEEP long realigned(long n) {
  volatile char wide[64] __attribute__((aligned(64))), variable[n + 1];
  wide[0] = variable[n] = n;
  return n % 2 ? leaf(wide[0]) + 1 : variable[n];
}

KEEP long stepped(void) {
  long total = 0;
  caller = __builtin_return_address(0);
  stepping = 1;
  __asm__ volatile("int3" ::: "memory");
  for (long a = 0; a < 6; a++) total += early_exits(a, 9) + realigned(a);
  stepping = 0;
  return OPAQUE(total);
}

int main(void) {
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
  SHOW(stepped());
  EXPECT(steps > 200, 1);
  EXPECT(lost, 0);
  return 0;
}
