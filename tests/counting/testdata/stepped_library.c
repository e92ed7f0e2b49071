// Unwinds from a signal handler at every instruction that runs in a library,
// from before it is loaded. Built without start files, all of its code has unwind rules.
#define _GNU_SOURCE
#include "work.h"

#ifdef LIBRARY
static void (*volatile targets[])(long) = {work, repeat, (void (*)(long))labs};
KEEP void jump(long i) { targets[i % 3](i); }
KEEP void run(void) {
  for (long i = 0; i < 6; i++) targets[i % 3](i), jump(i);
}
__attribute__((constructor)) static void construct(void) { repeat(4); }
#else
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unwind.h>

static volatile int stepping, steps, lost;
static void *volatile caller;

static _Unwind_Reason_Code find_caller(struct _Unwind_Context *context, void *found) {
  *(int *)found |= (void *)_Unwind_GetIP(context) == caller;
  return _URC_NO_REASON;
}

static void on_trap(int signal, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  registers[REG_EFL] = stepping ? registers[REG_EFL] | 0x100 : registers[REG_EFL] & ~0x100;
  struct dl_find_object object;
  if (_dl_find_object((void *)registers[REG_RIP], &object) || !strstr(object.dlfo_link_map->l_name, "libpart")) return;
  int found = 0;
  _Unwind_Backtrace(find_caller, &found);
  steps++;
  if (!found && lost++ < 10) fprintf(stderr, "lost at %#llx\n", registers[REG_RIP] - object.dlfo_link_map->l_addr);
}

KEEP void stepped(void) {
  caller = __builtin_return_address(0);
  stepping = 1;
  __asm__ volatile("int3" ::: "memory");
  ((void (*)(void))dlsym(dlopen("libpart.so", RTLD_NOW), "run"))();
  stepping = 0;
}

int main(void) {
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
  stepped();
  printf("%d\n", steps);
  return lost != 0;
}
#endif
