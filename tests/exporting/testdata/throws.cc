// Leaves functions in other ways than by returning, and runs their .cold parts.
#include <csetjmp>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>
#define APART __attribute__((noipa))

volatile int sink;
std::jmp_buf back;

APART int parse(const std::string &text) {
  if (text.size() % 3 == 0)
    throw std::invalid_argument(text);
  return text.size();
}

APART int relay(int n) { return parse(std::string(n % 40, 'x')) + sink; }

APART void bail(int n) {
  if (n % 4 == 0)
    std::longjmp(back, 1);
}

APART void guarded(int n) {
  if (setjmp(back) == 0) {
    bail(n);
    sink = sink * 3 + n;
  }
}

APART int depth(int n) { return n < 2 ? n : depth(n - 1) ^ depth(n - 2); }

int main() {
  std::map<int, int> seen;
  for (int i = 0; i < 300; i++) {
    try {
      seen[relay(i)]++;
    } catch (const std::exception &) {
      seen[-i] = depth(i % 9);
    }
    guarded(i);
  }
  std::exit(seen.empty());
}
