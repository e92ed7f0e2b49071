// A line that ends in "stop:" gets a breakpoint, at which gdb shows the variables named there.
#define KEEP __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

struct entry { int kind; long amount; };

extern volatile long sink;
long settle(const struct entry *entries, int count, long limit);
long record(long value, int kind);
