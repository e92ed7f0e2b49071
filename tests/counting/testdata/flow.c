// Each kind of control flow, a known number of times.
#include "../../samples/asm.h"
#include "work.h"

MARK(outer)
MARK(inner)
KEEP void loops(int n) {
  for (int i = 0; i < n; i++) {
    outer();
    for (int j = 0; j < i; j++) inner();
  }
  sink = n;
}

MARK(case0) MARK(case1) MARK(case2) MARK(case3) MARK(case4) MARK(case5) MARK(other)
KEEP void choose(int n) {
  switch (n) {
  case 0: case0(); break;
  case 1: case1(); // and on
  case 2: case2(); break;
  case 3: case3(); break;
  case 4: case4(); break;
  case 5: case5(); break;
  default: other();
  }
  sink = n;
}

MARK(op_a)
MARK(op_b)
KEEP void interpret(const char *code) {
  static const void *const labels[] = {&&a, &&b, &&end};
  goto *labels[*code++ - 'a'];
a:
  op_a();
  goto *labels[*code++ - 'a'];
b:
  op_b();
  goto *labels[*code++ - 'a'];
end:
  sink = 0;
}

MARK(first) MARK(second) MARK(third)
static void (*volatile const targets[])(void) = {first, second, second, third, third, third};
KEEP void call_indirectly(int i) { targets[i % 6](); sink = i; }

KEEP long recurse(long n) { return n ? OPAQUE(recurse(n - 1)) + 1 : 0; }

HIDDEN void known_edges(int), tail_directly(int), tail_indirectly(void (*)(void)), rigid(long);
TEXT(R"(
FUNC tail_target
  ret
END tail_target
FUNC conditional_target
  ret
END conditional_target

FUNC known_edges
  xor %eax, %eax    # 0
1:
  test $3, %al      # 2
  jz 2f             # 4
  inc %edx          # 6
2:
  inc %eax          # 8
  cmp %edi, %eax    # 10
  jl 1b             # 12
  ret               # 14
END known_edges

FUNC tail_directly
  test %edi, %edi
  jz conditional_target
  jmp tail_target
END tail_directly

FUNC tail_indirectly
  jmp *%rdi
END tail_indirectly

FUNC rigid
  lea 1f(%rip), %rdx
  add %rdi, %rdi
  sub %rdi, %rdx
  jmp *%rdx
.rept 8
  inc %eax
.endr
1:
  ret
END rigid
)");

int main(void) {
  repeat(1000);
  loops(OPAQUE(20));
  for (int n = 0; n < 7; n++)
    for (int i = 0; i <= n; i++) choose(n);
  for (int i = 0; i < 10; i++) interpret("abbabbbc");
  for (int i = 0; i < 60; i++) call_indirectly(i), tail_indirectly(targets[i % 3]), tail_directly(i % 3);
  for (int i = 0; i < 9; i++) rigid(i);
  known_edges(100);
  SHOW(recurse(50));
  return 0;
}
