// Throws through cleanups, typed catches, a catch-all and an exception specification.
#include <cstdio>
#include <stdexcept>

extern const char spare[1 << 16] __attribute__((section(".spare"), used)) = {1};

struct Noisy {
  int id;
  ~Noisy() { std::printf("drop %d\n", id); }
};

__attribute__((noinline)) void thrower(int kind) {
  Noisy n{kind};
  if (kind == 0) throw 7;
  if (kind == 1) throw std::runtime_error("runtime");
  if (kind == 2) throw 2.5;
  if (kind == 3) throw 'c';
}

__attribute__((noinline)) void filtered(int kind) throw(int, double, char, std::exception) {
  Noisy n{10 + kind};
  thrower(kind);
}

int main() {
  for (int kind = 0; kind < 5; kind++) try {
    Noisy n{20 + kind};
    try {
      filtered(kind);
    } catch (int i) {
      std::printf("int %d\n", i);
      throw;
    } catch (const std::exception &e) {
      std::printf("%s\n", e.what());
    }
  } catch (double d) {
    std::printf("double %g\n", d);
  } catch (...) {
    std::puts("other");
  }
}
