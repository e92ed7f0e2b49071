// Tables inside, between and behind functions, as in OpenSSL's assembly.
//
// build: gcc -O2 bfd|gold pie
// build: clang -O2 lld nopie|shared
// moves: main
#include "asm.h"

HIDDEN int inside(long), between(long), behind(long), past_size(long), aligned(void), from_other(long),
    table_in_text(long);
HIDDEN extern const int named_table[];

TEXT(R"(
FUNC inside
  jmp 2f
1:
  .long 0x90909090, 0xe8, 0xeb, 0xc3
2:
  lea 1b(%rip), %rax
  mov (%rax,%rdi,4), %eax
  ret
END inside

.Lbetween: .long 0xe9, 0x90909090, 0xcccccccc
.type named_table, @object
named_table: .long 7, 8, 9
.size named_table, 12

FUNC between
  lea .Lbetween(%rip), %rax
  mov (%rax,%rdi,4), %eax
  ret
END between

# The data is found by an offset from the address behind the last ret.
FUNC behind
  lea 1f(%rip), %rax
  mov 8(%rax,%rdi,4), %eax
  ret
1:
  .fill 8, 1, 0x90
.Lbehind:
  .long 31, 32
END behind

FUNC past_size
  lea 1f(%rip), %rax
  mov 4(%rax,%rdi,4), %eax
  ret
END past_size
1:
  .long 0x90909090, 41, 42

FUNC aligned
  movdqa 1f(%rip), %xmm0
  movd %xmm0, %eax
  ret
.p2align 6
1:
  .long 51, 0, 0, 0
END aligned

FUNC from_other
  lea .Lbehind(%rip), %rax
  mov (%rax,%rdi,4), %eax
  ret
END from_other

FUNC table_in_text
  lea 1f(%rip), %rdx
  movslq (%rdx,%rdi,4), %rax
  add %rdx, %rax
  jmp *%rax
.p2align 2
1:
  .long 2f-1b, 3f-1b
2:
  mov $60, %eax
  ret
3:
  mov $61, %eax
  ret
END table_in_text
)");

int main(void) {
  EXPECT(inside(0), (int)0x90909090);
  EXPECT(inside(1) + inside(2) + inside(3), 0xe8 + 0xeb + 0xc3);
  EXPECT(between(0), 0xe9);
  EXPECT(between(1), (int)0x90909090);
  EXPECT(between(2), (int)0xcccccccc);
  EXPECT(named_table[OPAQUE(2)], 9);
  EXPECT(aligned(), 51);
  for (int i = 0; i < 2; i++) {
    EXPECT(behind(i), 31 + i);
    EXPECT(past_size(i), 41 + i);
    EXPECT(from_other(i), 31 + i);
    EXPECT(table_in_text(i), 60 + i);
  }
  return 0;
}
