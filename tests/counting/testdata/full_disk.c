// full_disk PROGRAM ARG...: runs a program for which every call that would take
// disk space fails. Unlike mounting a small file system, this needs no privilege.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSPC)

int main(int argc, char **argv) {
  struct sock_filter rules[] = {
      LOAD(args[0]), BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, STDERR_FILENO, 1, 0), ALLOW,
      LOAD(nr), REFUSE(SYS_fallocate), REFUSE(SYS_write), REFUSE(SYS_writev), REFUSE(SYS_pwrite64), ALLOW,
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) execv(argv[1], argv + 1);
  perror("full_disk");
  return 125;
}
