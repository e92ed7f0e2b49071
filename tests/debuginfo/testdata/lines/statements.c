// Statements that are only a jump or a nop, and lines with code in several blocks.
volatile int sink;

static inline __attribute__((always_inline)) int clamp(int x) {
  if (x > 9)
    return 9;
  return x;
}

__attribute__((noinline)) static void visit(int n) {
  if (n == 3)
    return;
  for (int i = 0; i < n; i++) {
    if (i == 1)
      continue;
    if (i > 4 && (n & 1))
      break;
    switch (i & 3) {
    case 0:
      sink += clamp(sink);
      break;
    case 2:
      break;
    default:
      sink -= clamp(i);
    }
  }
  while (n-- > 5)
    sink = n & 1 ? sink + n : sink / 2;
}

int main(void) {
  int n;
  for (n = 0; n < 9; n++)
    visit(n);
  return 0;
}
