// Throws 3000 times in 4000 tries, through a frame with a destructor and one without.
#include "work.h"

MARK(tried) MARK(stayed) MARK(returned) MARK(landed) MARK(cleaned)
struct Guard {
  __attribute__((always_inline)) ~Guard() { cleaned(); }
};

KEEP void maybe_jump(int i) {
  if (i % 4) throw i;
  stayed();
}
KEEP void between(int i) {
  tried();
  maybe_jump(i);
  returned();
}
KEEP void guarded(int i) {
  Guard guard;
  between(i);
}
KEEP void jump_often() {
  for (int i = 0; i < 4000; i++) try {
      guarded(i);
    } catch (int) {
      landed();
    }
}

int main() {
  jump_often();
  puts("done");
}
