// Position-independent jump tables that compilers make only now and then: shared
// by two jumps or with a cold part, read at a constant index, and with an entry
// for the function's end.
//
// build: gcc -O2 bfd|gold|lld|mold pie
// build: clang -O2 lld nopie|shared
// moves: two_jumps constant_entry with_cold to_end after_end
#include "asm.h"

HIDDEN int two_jumps(long, long), constant_entry(long), with_cold(long), to_end(long), after_end(void);

TEXT(R"(
.macro DISPATCH table, index
  lea \table(%rip), %rdx
  movslq (%rdx,\index,4), %rcx
  add %rdx, %rcx
  jmp *%rcx
.endm

FUNC two_jumps
  xor %eax, %eax
  cmp $2, %rdi
  ja .Ltwo2
  DISPATCH .Ltwo, %rdi
.Ltwo0:
  add $10, %eax
  and $1, %esi
  inc %esi
  DISPATCH .Ltwo, %rsi
.Ltwo1:
  add $1, %eax
  ret
.Ltwo2:
  add $2, %eax
  ret
END two_jumps

FUNC constant_entry
  cmp $2, %rdi
  ja 1f
  DISPATCH .Lconstant, %rdi
1:
  lea .Lconstant(%rip), %rdx
  movslq .Lconstant+4(%rip), %rcx
  add %rdx, %rcx
  jmp *%rcx
.Lconstant0:
  mov $20, %eax
  ret
.Lconstant1:
  mov $21, %eax
  ret
.Lconstant2:
  mov $22, %eax
  ret
END constant_entry

FUNC with_cold
  cmp $2, %rdi
  ja with_cold.cold
  DISPATCH .Lcold, %rdi
.Lcold0:
  mov $30, %eax
.Lback:
  ret
.Lcold2:
  mov $32, %eax
  ret
END with_cold

.pushsection .text.unlikely, "ax", @progbits
.type with_cold.cold, @function
with_cold.cold:
  .cfi_startproc
  and $1, %edi
  DISPATCH .Lcold, %rdi
.Lcold1:
  mov $31, %eax
  jmp .Lback
END with_cold.cold
.popsection

FUNC to_end
  DISPATCH .Lend, %rdi
.Lend0:
  mov $40, %eax
  ret
.Lend2:
  mov $42, %eax
  ret
.Lend1:
END to_end
FUNC after_end
  mov $50, %eax
  ret
END after_end

.section .rodata
.p2align 2
.Ltwo: .long .Ltwo0-.Ltwo, .Ltwo1-.Ltwo, .Ltwo2-.Ltwo
.Lconstant: .long .Lconstant0-.Lconstant, .Lconstant1-.Lconstant, .Lconstant2-.Lconstant
.Lcold: .long .Lcold0-.Lcold, .Lcold1-.Lcold, .Lcold2-.Lcold
.Lend: .long .Lend0-.Lend, .Lend1-.Lend, .Lend2-.Lend
)");

int main(void) {
  EXPECT(two_jumps(0, 0), 11);
  EXPECT(two_jumps(0, 1), 12);
  EXPECT(two_jumps(1, 0), 1);
  EXPECT(two_jumps(2, 0), 2);
  for (int i = 0; i < 3; i++) EXPECT(constant_entry(i), 20 + i);
  EXPECT(constant_entry(9), 21);
  for (int i = 0; i < 3; i++) EXPECT(with_cold(i), 30 + i);
  EXPECT(with_cold(4), 30);
  EXPECT(with_cold(5), 31);
  EXPECT(to_end(0), 40);
  EXPECT(to_end(2), 42);
  EXPECT(after_end(), 50);
  return 0;
}
