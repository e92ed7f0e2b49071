// restrict RULE,... COMMAND... runs a command on a system that is less willing.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// answer makes a system call return -error, if the bits of its argument under mask have that value.
static void answer(int call, int argument, unsigned mask, unsigned value, int error) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 8 * argument),
      BPF_STMT(BPF_ALU | BPF_AND, mask),
      BPF_JUMP(BPF_JMP | BPF_JEQ, value, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) abort();
}

static void apply(const char *rule) {
  enum { set_mdwe = 65, refuse_exec_gain = 1 };  // since Linux 6.3
  if (!strcmp(rule, "pretend")) {                // the hook then takes small pages for huge ones
    answer(SYS_madvise, 2, -1, MADV_HUGEPAGE, 0);
    answer(SYS_getrusage, 0, 0, 0, ENOSYS);
  } else if (!strcmp(rule, "no-huge-pages")) {
    if (prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)) abort();
  } else if (!strcmp(rule, "no-new-code")) {
    if (prctl(set_mdwe, refuse_exec_gain, 0, 0, 0)) apply("mprotect");
  } else if (!strcmp(rule, "mmap")) {
    answer(SYS_mmap, 1, -1, 4 << 20, ENOMEM);
  } else if (!strcmp(rule, "madvise")) {
    answer(SYS_madvise, 0, 0, 0, EINVAL);
  } else if (!strcmp(rule, "mprotect")) {
    answer(SYS_mprotect, 2, PROT_EXEC, PROT_EXEC, EACCES);
  } else if (!strcmp(rule, "mremap")) {
    answer(SYS_mremap, 0, 0, 0, ENOMEM);
  } else if (!strcmp(rule, "munmap")) {
    answer(SYS_munmap, 0, 0, 0, ENOMEM);
  } else {
    abort();
  }
}

int main(int argc, char **argv) {
  for (char *rule = strtok(argv[1], ","); rule; rule = strtok(0, ",")) apply(rule);
  execvp(argv[2], argv + 2);
  return 127;
}
