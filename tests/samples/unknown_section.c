// A table that no tool knows, naming instructions inside functions: a signal
// handler looks up the faulting instruction in it and resumes at its fix-up.
//
// build: gcc -O2 bfd|gold|lld|mold pie
// build: clang -O2 lld nopie
// sections: fixups absolute_fixups
// moves: main
#define _GNU_SOURCE
#include "asm.h"
#include <signal.h>
#include <ucontext.h>

HIDDEN int load_relative(const int *), load_absolute(const int *);
extern const struct relative { int fault, fixup; } __start_fixups[], __stop_fixups[];
extern const struct absolute { long fault, fixup; } __start_absolute_fixups[];

TEXT(R"(
FUNC load_relative
  xor %eax, %eax
1:
  mov (%rdi), %eax
  ret
2:
  mov $-1, %eax
  ret
END load_relative

FUNC load_absolute
  xor %eax, %eax
3:
  mov (%rdi), %eax
  ret
4:
  mov $-2, %eax
  ret
END load_absolute

.section fixups, "a"
.p2align 2
.long 1b-., 2b-.
.section absolute_fixups, "aw"
.p2align 3
.quad 3b, 4b
.section .unloaded_notes, ""
.quad 1b, 3b
)");

static void recover(int signal, siginfo_t *info, void *context) {
  greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  for (const struct relative *entry = __start_fixups; entry < __stop_fixups; entry++)
    if (*pc == (long)&entry->fault + entry->fault) {
      *pc = (long)&entry->fixup + entry->fixup;
      return;
    }
  EXPECT(*pc == __start_absolute_fixups->fault, 1);
  *pc = __start_absolute_fixups->fixup;
}

int main(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = recover, .sa_flags = SA_SIGINFO}, NULL);
  int seven = 7;
  EXPECT(load_relative(&seven) + load_absolute(&seven), 14);
  EXPECT(load_relative(NULL), -1);
  EXPECT(load_absolute(NULL), -2);
  return 0;
}
