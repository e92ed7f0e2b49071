// What all samples share.
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
#define PLAIN_NAME extern "C"
#else
#define PLAIN_NAME
#endif

// KEEP makes a function survive under its own name at every optimization level.
#ifdef __clang__
#define KEEP PLAIN_NAME __attribute__((noinline, used))
#else
#define KEEP PLAIN_NAME __attribute__((noipa, used))
#endif

// OPAQUE is its argument, hidden from the optimizer.
#define OPAQUE(x) ({ __typeof__(x) volatile opaque_ = (x); opaque_; })

// SHOW prints a value, which must be the same before and after a rewrite.
#define SHOW(x) printf("%s = %ld\n", #x, (long)(x))

// EXPECT prints a value and fails unless it is the one wanted.
#define EXPECT(x, want)                                                \
  do {                                                                 \
    long got_ = (long)(x), want_ = (long)(want);                       \
    printf("%s = %ld\n", #x, got_);                                    \
    if (got_ != want_) {                                               \
      fprintf(stderr, "%s = %ld, want %ld\n", #x, got_, want_);        \
      exit(1);                                                         \
    }                                                                  \
  } while (0)
