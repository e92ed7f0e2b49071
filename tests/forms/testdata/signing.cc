// Return addresses that are signed with the address of the signing instruction: in a function's
// first instruction or a later one, before a return or a tail call, and around an exception.
//
// build: clang -O2 lld pie
#include <stdio.h>

#define KEEP extern "C" __attribute__((noinline))
volatile int sink;
KEEP int leaf(int x) { return x & 8 ? sink : sink += x; }
KEEP int returns(int x) {
  if (leaf(x) & 1) sink = leaf(3);
  return leaf(x) + 1;
}
KEEP int tail_calls(int x) {
  if (leaf(x) & 2) sink = leaf(5);
  return returns(x);
}
KEEP int signs_late(int x) { return x > 1 ? tail_calls(x) * 3 + leaf(1) : x; }
int (*volatile pointer)(int) = signs_late;

#ifdef THROWS
KEEP int throws(int x) {
  if (x) throw x;
  return 0;
}
#endif

#ifdef REGISTER_FORMS
__asm__(".type by_register, %function\n by_register: paciasppc\n cbz w0, 1f\n adr x9, by_register\n retaasppcr x9\n"
        "1: adrp x10, by_register\n add x10, x10, :lo12:by_register\n autiasppcr x10\n ret\n .size by_register, . - by_register");
#endif

int main(int argc, char **) {
#ifdef THROWS
  try {
    throws(argc);
  } catch (int x) {
    sink = x;
  }
#endif
  printf("%d %d\n", signs_late(argc + 1), pointer(argc + 2));
}
