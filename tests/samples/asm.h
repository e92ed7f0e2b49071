// Helpers for samples with functions in assembly.
#include "check.h"

#define TEXT(code) __asm__(".pushsection .text\n" code "\n.popsection")
#define HIDDEN __attribute__((visibility("hidden")))

// ENTRY names a function. FUNC and END also give it a size and an FDE.
__asm__(R"(
.macro ENTRY name
  .globl \name
  .hidden \name
  .type \name, @function
\name:
.endm
.macro FUNC name
  ENTRY \name
  .cfi_startproc
.endm
.macro END name
  .cfi_endproc
  .size \name, .-\name
.endm
)");
