// What the samples with AArch64 assembly share.
#include "../../samples/check.h"

// FUNCTION defines a function of a long in assembly. It has unwind rules, and may be called indirectly.
#define FUNCTION(name, body) \
  long name(long);           \
  __asm__(".text\n.balign 4\n.globl " #name "\n.hidden " #name "\n.type " #name ", %function\n" #name ":\n.cfi_startproc\nhint 34\n" body \
          "\n.cfi_endproc\n.size " #name ", . - " #name "\n")
