// Functions reached through the GOT, where the linker may have relaxed the
// instruction and left a stale relocation, or filled a slot with none at all.
//
// build: gcc -O2 bfd|gold|lld|mold pie|nopie
// build: gcc -O2 bfd|lld|mold pie|nopie -Wl,--no-relax -Wa,-mrelax-relocations=no
// build: gcc -O2 lld static|shared -Wl,--no-relax
// build: clang -O2 lld|bfd pie|nopie -fno-plt
// moves: target load call_slot jump_slot compare_slot push_slot
#include "asm.h"
#include <string.h>

typedef int function(void);
function target;
HIDDEN function call_slot, jump_slot, array_length, after_array;
HIDDEN function *load(void), *push_slot(void);
HIDDEN int compare_slot(function *);

KEEP int target(void) { return 42; }

TEXT(R"(
FUNC load
  mov target@GOTPCREL(%rip), %rax
  ret
END load

FUNC call_slot
  push %rax
  call *target@GOTPCREL(%rip)
  pop %rcx
  inc %eax
  ret
END call_slot

FUNC jump_slot
  jmp *target@GOTPCREL(%rip)
END jump_slot

FUNC compare_slot
  xor %eax, %eax
  cmp target@GOTPCREL(%rip), %rdi
  sete %al
  ret
END compare_slot

FUNC push_slot
  push target@GOTPCREL(%rip)
  pop %rax
  ret
END push_slot

# The slot for the array's end holds the address of the function behind it.
FUNC array_length
  push array_end@GOTPCREL(%rip)
  pop %rax
  sub array@GOTPCREL(%rip), %rax
  ret
END array_length
.globl array, array_end
.hidden array, array_end
.type array, @object
array: .long 1, 2, 3
.size array, 12
array_end:
FUNC after_array
  mov $5, %eax
  ret
END after_array
)");

int main(void) {
  EXPECT(load()(), 42);
  EXPECT(push_slot()(), 42);
  EXPECT(load() == target && push_slot() == target, 1);
  EXPECT(call_slot(), 43);
  EXPECT(jump_slot(), 42);
  EXPECT(compare_slot(target), 1);
  EXPECT(array_length(), 12);
  EXPECT(after_array(), 5);
  // Both calling a function and taking its address makes a .plt.got entry.
  EXPECT(atoi(OPAQUE(&"12"[0])) + strlen(OPAQUE(&"abc"[0])) + OPAQUE(&strlen)("ab"), 17);
  return 0;
}
