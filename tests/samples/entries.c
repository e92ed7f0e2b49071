// Unusual ways into a function: a second entry, entries closer than a jump is
// long, falling in from a neighbour, and short jumps from another function.
//
// build: gcc -O2 bfd pie|nopie
// build: clang -O2 lld|mold shared
// moves: outer inner tiny falls fallen_into hops hopped_to
#include "asm.h"

typedef int function(int);
HIDDEN function outer, inner, tiny, tiny_neighbour, close_first, close_second, falls, fallen_into,
    falls_through_padding, behind_padding, calls_and_falls, after_call, hops, hopped_to, into_middle,
    sizeless, local_call, jumps_past_abort, jumps_past_abort_within;
HIDDEN extern function *const unnamed_entry;

TEXT(R"(
FUNC outer
  add $100, %edi
  test $1, %edi
  jz inner
  inc %edi
ENTRY inner
  add $10, %edi
.Lunnamed:
  lea 1(%rdi), %eax
  ret
END outer

FUNC tiny
  xchg %edi, %eax
  ret
END tiny
FUNC tiny_neighbour
  lea 2(%rdi), %eax
  ret
END tiny_neighbour

FUNC close_first
  inc %edi
ENTRY close_second
  lea 3(%rdi), %eax
  ret
END close_first

FUNC falls
  add $20, %edi
END falls
FUNC fallen_into
  lea 4(%rdi), %eax
  ret
END fallen_into

.p2align 4
FUNC falls_through_padding
  add $30, %edi
END falls_through_padding
.p2align 4
FUNC behind_padding
  lea 5(%rdi), %eax
  ret
END behind_padding

# Ending in a call does not prove that the call never returns.
FUNC calls_and_falls
  call tiny_neighbour
END calls_and_falls
FUNC after_call
  add %edi, %eax
  ret
END after_call

# Nor does a last call that never returns prove that the end is never reached.
.p2align 4
FUNC jumps_past_abort
  test %edi, %edi
  jnz 1f
  call abort@PLT
END jumps_past_abort
1:
.p2align 4
FUNC behind_abort
  lea 9(%rdi), %eax
  ret
END behind_abort
FUNC jumps_past_abort_within
  test %edi, %edi
  jnz 1f
  call abort@PLT
1:
  nop
END jumps_past_abort_within
FUNC behind_nop
  lea 10(%rdi), %eax
  ret
END behind_nop

FUNC hops
  test %edi, %edi
  jz .Lhopped_to
  jmp .Lmiddle
END hops
FUNC hopped_to
.Lhopped_to:
  add $40, %edi
.Lmiddle:
  lea 6(%rdi), %eax
  ret
END hopped_to
FUNC into_middle
  neg %edi
  jmp .Lmiddle
END into_middle

FUNC local_call
  call 1f
  inc %eax
  ret
1:
  lea 8(%rdi), %eax
  ret
END local_call

ENTRY sizeless
  test %edi, %edi
  jz .Lhopped_to
  lea 7(%rdi), %eax
  ret

.section .data.rel.ro, "aw"
.p2align 3
unnamed_entry: .quad .Lunnamed
)");

// Each entry is reached both by a direct call and through its address.
#define BOTH_WAYS(f, x, want) EXPECT(f(x), want); EXPECT(OPAQUE(&*f)(x), want)

int main(void) {
  BOTH_WAYS(outer, 0, 111);
  BOTH_WAYS(outer, 1, 113);
  BOTH_WAYS(inner, 1, 12);
  BOTH_WAYS(unnamed_entry, 1, 2);
  BOTH_WAYS(tiny, 1, 1);
  BOTH_WAYS(tiny_neighbour, 1, 3);
  BOTH_WAYS(close_first, 1, 5);
  BOTH_WAYS(close_second, 1, 4);
  BOTH_WAYS(falls, 1, 25);
  BOTH_WAYS(fallen_into, 1, 5);
  BOTH_WAYS(falls_through_padding, 1, 36);
  BOTH_WAYS(behind_padding, 1, 6);
  BOTH_WAYS(calls_and_falls, 1, 4);
  BOTH_WAYS(jumps_past_abort, 1, 10);
  BOTH_WAYS(jumps_past_abort_within, 1, 11);
  BOTH_WAYS(hops, 0, 46);
  BOTH_WAYS(hops, 1, 7);
  BOTH_WAYS(hopped_to, 1, 47);
  BOTH_WAYS(into_middle, 1, 5);
  BOTH_WAYS(local_call, 1, 10);
  BOTH_WAYS(sizeless, 0, 46);
  BOTH_WAYS(sizeless, 1, 8);
  return 0;
}
