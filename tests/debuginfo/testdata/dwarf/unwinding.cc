// Templates, a lambda, and destructors and handlers that run from landing pads.
volatile long sink;
extern "C" int printf(const char *, ...);

__attribute__((noinline)) void note(long value) {
  sink = value; // stop: value
}

struct Guard {
  long id;
  __attribute__((always_inline)) ~Guard() { note(id); }
};

template <class T> __attribute__((noinline)) T checked(T value) {
  Guard guard{100 + value};
  if (value % 3 == 2) {
    note(-value); // stop: value guard
    throw long(value);
  }
  return value * 2;
}

int main(int argc, char **) {
  long total = 0;
  auto add = [&](int step) { total += step & 1 ? checked<int>(step) : checked<long>(step); };
  for (int i = 0; i < 6 + argc; i++) {
    try {
      Guard guard{i};
      add(i);
    } catch (long thrown) {
      sink = thrown; // stop: thrown i total
    }
  }
  printf("%ld\n", total);
}
