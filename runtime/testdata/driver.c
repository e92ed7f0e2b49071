// Loads an image of injected code at a fixed address and obeys its arguments.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>
#include <unwind.h>

typedef unsigned long word;
enum { BASE = 0x10000000, ROUTINES = BASE + 0x10000, HEAD = BASE + 0x20000, FRAMES = BASE + 0x30000, COUNTS = BASE + 0x40000 };
// run calls code with the registers and then the flags in before, and leaves them in after.
word before[32], after[32], code;
void run(void);
extern char returned[];
static word tracing, traced;

#ifdef __aarch64__
#include "arm64.h"
#else
#include "x86.h"
#endif

static void die(const char *why) { puts(why); exit(1); }

static void checked(word at, word argument, word flags) {
  for (int i = 0; i < REGISTERS; i++) before[i] = 0x0123456789abcdefUL * (i + 1);
  before[ARGUMENT] = argument, before[REGISTERS] = flags | tracing, code = at;
  run();
  if (memcmp(before, after, REGISTERS * sizeof(word))) die("a register changed");
  if ((after[REGISTERS] & STATUS_FLAGS) != flags) die("a flag changed");
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *c, void *found) {
  if (_Unwind_GetIP(c) != (word)returned) return _URC_NO_REASON;
  *(int *)found = recovered(c);
  return _URC_END_OF_STACK;
}

static void step(int signal, siginfo_t *info, void *context) {
  word pc = stopped(context);
  if (pc < BASE || pc >= HEAD) return;
  int found = 0;
  _Unwind_Backtrace(visit, &found);
  if (!found) printf("at %lx: ", pc), die("cannot unwind");
  traced++;
}

static _Atomic word stop, spins, spinning;
static void *spin(void *at) {
  word n = 0;
  do {
    ((void (*)(word))at)(BASE);
    if (!n++) spinning++;
  } while (!stop);
  spins += n;
  return 0;
}

// refuse makes a system call fail with an error, or kill if that is 0.
static void refuse(word number, word error) {
  struct sock_filter f[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, error ? SECCOMP_RET_ERRNO | error : SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog program = {4, f};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) die("no seccomp");
}

static word descriptors(void) {
  word open = 0;
  for (int fd = 0; fd < 64; fd++) open |= (word)(fcntl(fd, F_GETFD) >= 0) << fd;
  return open;
}

void __register_frame(void *);

int main(int argc, char **argv) {
  void *image = mmap((void *)BASE, 64 << 20, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  if (read(open(argv[1], O_RDONLY), image, COUNTS - BASE) <= 0) die("no image");
  guard(image);
  pthread_t threads[8];
  int started = 0, ends[2];
  for (int i = 2; i < argc; i++) {
    char verb[16];
    word a = 0, b = 0, c = 0;
    sscanf(argv[i], "%15s %lu %lu %lu", verb, &a, &b, &c);
#define ON(name) else if (!strcmp(verb, name))
    if (!strcmp(verb, "hook")) {
      word open = descriptors();
      sigset_t mask;
      checked(a, 1, STATUS_FLAGS);
      sigprocmask(SIG_BLOCK, 0, &mask);
      if (descriptors() != open) die("a descriptor stays open");
      if (sigismember(&mask, SIGTERM)) die("signals stay blocked");
    }
    ON("call") while (c--) ((void (*)(word))a)(b);
    ON("scratch") code = a, run();
    ON("check") {
      for (word flags = 0; flags <= STATUS_FLAGS; flags += STATUS_FLAGS & -STATUS_FLAGS)
        if (!(flags & ~STATUS_FLAGS)) checked(a, b, flags);
    }
    ON("trace") {
      __register_frame((void *)FRAMES);
      sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, 0);
      trace(a, b);
    }
    ON("traced") printf("%lu\n", traced);
    ON("spin") {
      pthread_create(&threads[started++], 0, spin, (void *)a);
      while (spinning < started) {}
    }
    ON("join") {
      stop = 1;
      while (started) pthread_join(threads[--started], 0);
      printf("%lu\n", spins);
    }
    ON("print") printf("%lu\n", ((word *)COUNTS)[a]);
    ON("pid") printf("%d\n", getpid());
    ON("refuse") refuse(a, b);
    ON("limit") setrlimit(a, &(struct rlimit){b, b});
    ON("deaf") pipe(ends), close(ends[0]), dup2(ends[1], 2);
    ON("mute") close(2);
    else die("unknown verb");
  }
}
