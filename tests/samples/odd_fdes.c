// Unwind entries that are odd but occur: a null LSDA pointer, an empty FDE at a
// real one's address, and a state that is restored but was never remembered.
//
// build: gcc -O2 bfd|gold pie
// build: gcc -O2 bfd nopie
// moves: null_lsda after_empty remembers
// stays: never_remembered
#include "asm.h"
#include "frames.h"

HIDDEN int null_lsda(void), after_empty(void), remembers(int), never_remembered(void);

TEXT(R"(
.macro CALL_FRAMES
  push %rax
  .cfi_adjust_cfa_offset 8
  call frames@PLT
  pop %rcx
  .cfi_adjust_cfa_offset -8
  ret
.endm

FUNC null_lsda
  .cfi_lsda 0x3, 0
  CALL_FRAMES
END null_lsda

  .cfi_startproc
  .cfi_endproc
FUNC after_empty
  CALL_FRAMES
END after_empty

FUNC remembers
  push %rax
  .cfi_def_cfa_offset 16
  test %edi, %edi
  jnz 1f
  .cfi_remember_state
  pop %rcx
  .cfi_def_cfa_offset 8
  jmp after_empty
1:
  .cfi_restore_state
  call frames@PLT
  pop %rcx
  .cfi_def_cfa_offset 8
  ret
END remembers

FUNC never_remembered
  mov $1, %eax
  .cfi_escape 0x0b
  ret
END never_remembered
)");

int main(void) {
  int base = frames();
  EXPECT(null_lsda() - base, 1);
  EXPECT(remembers(1) - base, 1);
  EXPECT(never_remembered(), 1);
  // Whether the input's search table finds the real FDE is up to the linker.
  EXPECT(after_empty() > 0, 1);
  return 0;
}
