// Instructions that need care: a jump over a lock prefix, branches with only a
// short form, prefixed branches, and immediates behind a RIP-relative field.
//
// build: gcc -O2 bfd pie|nopie
// build: clang -O2 lld shared
// moves: skip_lock count_down trailing_immediates conditional_tail
#include "asm.h"

HIDDEN int skip_lock(int, int *), count_down(long), prefixed(int), trailing_immediates(void),
    own_address(void), conditional_tail(int), undecodable(int);

TEXT(R"(
FUNC skip_lock
  test %edi, %edi
  jz 1f
  lock
1:
  incl (%rsi)
  mov (%rsi), %eax
  ret
END skip_lock

FUNC count_down
  xor %eax, %eax
  mov %rdi, %rcx
  jrcxz 3f
1:
  test $1, %cl
  jz 2f
.rept 30
  add $1, %eax
.endr
2:
  loop 1b
  jecxz 3f
  ud2
3:
  ret
END count_down

FUNC prefixed
  mov $1, %eax
  test %edi, %edi
  .byte 0x3e # branch hint
  jz 1f
  inc %eax
  .byte 0xf2 # bnd
  jmp 2f
1:
  dec %eax
2:
  rep ret
END prefixed

FUNC trailing_immediates
  movl $1000, .Lword(%rip)
  addb $1, .Lword(%rip)
  addw $0x100, .Lword(%rip)
  imul $2, .Lword(%rip), %eax
  ret
END trailing_immediates

FUNC own_address
  call 1f
1:
  pop %rax
  mov .Lword-1b(%rax), %eax
  ret
END own_address

FUNC conditional_tail
  test %edi, %edi
  jnz count_down
  mov $-1, %eax
  ret
END conditional_tail

# It cannot be decoded to its end, yet its call must follow the callee.
FUNC undecodable
  test %edi, %edi
  jns 1f
  .byte 0x06, 0x07, 0x0e
1:
  call prefixed
  ret
END undecodable

.data
.Lword: .long 0
)");

int main(void) {
  int counter = 0;
  EXPECT(skip_lock(0, &counter), 1);
  EXPECT(skip_lock(1, &counter), 2);
  EXPECT(count_down(0), 0);
  EXPECT(count_down(5), 90);
  EXPECT(prefixed(0), 0);
  EXPECT(prefixed(1), 2);
  EXPECT(trailing_immediates(), 2514);
  EXPECT(own_address(), 1257);
  EXPECT(conditional_tail(0), -1);
  EXPECT(conditional_tail(1), 30);
  EXPECT(undecodable(1), 2);
  return 0;
}
