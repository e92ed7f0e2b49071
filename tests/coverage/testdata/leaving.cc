// A comment at the end of a line says how often that runs.
#include <csetjmp>
#include <cstdlib>

static std::jmp_buf back;
static volatile int sink;

static inline __attribute__((always_inline)) void inlined(int n) {
  sink = n;  // 10
}

static void throws(int n) {
  if (n % 2) throw n;  // 10
}

static void behind_throw(int n) {
  throws(n);  // 10
  sink = 1;   // 5
}

void jumps(int n) {
  if (n < 7) std::longjmp(back, 1);  // 10
}

static void behind_jump(int n) {
  jumps(n);  // 10
  sink = 2;  // 3
}

static int compare(const void *a, const void *b) {
  if (sink) std::longjmp(back, 1);
  return 0;
}

// Nothing in this file tells how often the library's function returns.
static void behind_library(int n) {
  int pair[2] = {};
  sink = n < 6;
  std::qsort(pair, 2, sizeof *pair, compare);  // 10
  sink = 9;                                    // 4
}

static void exits(int status) {
  if (status) std::exit(status);  // 1
  sink = 3;                       // 0
}

extern "C" void unused() {
  sink = 4;  // 0
}

extern "C" void skipped() {
  sink = 5;
}

int main() {
  for (volatile int n = 0; n < 10; n = n + 1) {
    inlined(n);
    try {
      behind_throw(n);  // 10
      sink = 6;         // 5
    } catch (int) {
      sink = 7;  // 5
    }
    if (!setjmp(back)) {
      behind_jump(n);  // 10
    }
    if (!setjmp(back)) behind_library(n);
  }
  exits(7);  // 1
  sink = 8;  // 0
}
