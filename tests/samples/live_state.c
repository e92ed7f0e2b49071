// State that added code could destroy: flags that are live across blocks, calls,
// returns and indirect jumps, scratch registers, and the red zone.
//
// build: gcc -O2 bfd pie|nopie
// build: clang -O2 lld shared
// moves: across_blocks across_call across_return red_zone
// free: across_blocks carry_loop across_call across_return red_zone
#include "asm.h"

HIDDEN int across_blocks(int, int), across_call(int, int), across_return(int, int), across_indirect(int, int);
HIDDEN int overflow_kept(int, int), shift_by_zero(int, int);
HIDDEN long carry_loop(long), red_zone(long), scratch_kept(void);

TEXT(R"(
FUNC across_blocks
  cmp %esi, %edi
  je 2f
  mov $1, %eax
  jl 1f
  mov $3, %eax
1:
  jb 3f
  lea 10(%rax), %eax
3:
  ret
2:
  setbe %al
  movzbl %al, %eax
  lea 100(%rax), %eax
  ret
END across_blocks

FUNC overflow_kept
  xor %eax, %eax
  add %esi, %edi
  js 1f
  seto %al
  ret
1:
  seto %al
  lea 2(%rax), %eax
  ret
END overflow_kept

# dec leaves the carry alone, so it lives around the loop.
FUNC carry_loop
  xor %eax, %eax
  stc
1:
  cmc
  jc 2f
  lea 3(%rax), %rax
2:
  dec %rdi
  jnz 1b
  adc $0, %rax
  ret
END carry_loop

# A shift by zero writes no flags.
FUNC shift_by_zero
  xor %eax, %eax
  xor %ecx, %ecx
  cmp %esi, %edi
  jl 1f
  shl %cl, %edx
  sete %al
  ret
1:
  shl %cl, %edx
  setl %al
  ret
END shift_by_zero

FUNC reads_flags
  mov $0, %eax
  je 1f
  setl %al
  ret
1:
  mov $2, %eax
  ret
END reads_flags
FUNC across_call
  cmp %esi, %edi
  call reads_flags
  ret
END across_call

FUNC returns_flags
  cmp %esi, %edi
  jl 1f
  ret
1:
  mov %edi, %edx
  ret
END returns_flags
FUNC across_return
  call returns_flags
  jmp reads_flags
END across_return

FUNC across_indirect
  lea returns_flags(%rip), %rax
  call *%rax
  lea reads_flags(%rip), %rax
  jmp *%rax
END across_indirect

FUNC sum_scratch
  add %r10, %rax
  add %r11, %rax
  add %rcx, %rax
  ret
END sum_scratch
FUNC scratch_kept
  mov $1, %eax
  mov $20, %r10d
  mov $300, %r11d
  mov $4000, %ecx
  lea sum_scratch(%rip), %rdx
  call *%rdx
  jmp *%rdx
END scratch_kept

# One path calls. The other keeps data at both ends of the red zone.
FUNC red_zone
  test %rdi, %rdi
  jns 1f
  call scratch_kept
  ret
1:
  mov %rdi, -8(%rsp)
  movq $1000, -128(%rsp)
  cmp $5, %rdi
  je 2f
  incq -8(%rsp)
  cmp $5, %rdi
  jb 2f
  incq -128(%rsp)
  cmp $5, %rdi
2:
  mov -8(%rsp), %rax
  adc -128(%rsp), %rax
  ret
END red_zone
)");

int main(void) {
  static const int values[] = {-2147483647 - 1, -1, 0, 1, 2147483647};
  for (int i = 0; i < 25; i++) {
    int a = values[i / 5], b = values[i % 5], order = a == b ? 2 : a < b;
    SHOW(across_blocks(a, b));
    SHOW(overflow_kept(a, b));
    EXPECT(shift_by_zero(a, b), a <= b);
    EXPECT(across_call(a, b), order);
    EXPECT(across_return(a, b), order);
    EXPECT(across_indirect(a, b), order);
  }
  for (long n = -1; n < 8; n++) SHOW(red_zone(n)), SHOW(carry_loop(n + 2));
  EXPECT(scratch_kept(), 8641);
  return 0;
}
