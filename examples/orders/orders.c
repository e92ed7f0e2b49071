// A toy order service, shaped like many real servers: hundreds of handlers, in
// each of which a little common code is scattered among checks for rare cases.
// The compiler cannot know which cases are rare. As it lays them out, the common
// path overflows the instruction cache; packed together, it fits.
#include <inttypes.h>
#include <stdio.h>

enum { FIELDS = 4, SMALLEST = 16, ORDERS = 1024, REQUESTS = 400000 };

struct order {
  uint32_t field[FIELDS];
};

static uint64_t notes[64];

// The rare case: a field is too small, so work out a default and make a note of it.
static inline __attribute__((always_inline)) uint64_t fill_in(uint64_t total, unsigned rule) {
#pragma GCC unroll 3
  for (unsigned i = 0; i < 3; i++) {
    total = total * (2 * rule + 1) ^ total >> (7 + i);
    notes[total % 64] += rule + i;
  }
  return total;
}

#define ADD_FIELD(id, n)                     \
  if (order->field[n] < SMALLEST)            \
    total = fill_in(total, id * FIELDS + n); \
  total += order->field[n];

#define DEFINE_HANDLER(id)                                                                    \
  __attribute__((noinline)) uint64_t handle_##id(const struct order *order, uint64_t total) { \
    ADD_FIELD(id, 0) ADD_FIELD(id, 1) ADD_FIELD(id, 2) ADD_FIELD(id, 3)                       \
    return total;                                                                             \
  }

// EACH_HANDLER(X) expands to X(100) X(101) ... X(299).
#define TEN(X, p) X(p##0) X(p##1) X(p##2) X(p##3) X(p##4) X(p##5) X(p##6) X(p##7) X(p##8) X(p##9)
#define HUNDRED(X, p) \
  TEN(X, p##0) TEN(X, p##1) TEN(X, p##2) TEN(X, p##3) TEN(X, p##4) TEN(X, p##5) TEN(X, p##6) TEN(X, p##7) TEN(X, p##8) TEN(X, p##9)
#define EACH_HANDLER(X) HUNDRED(X, 1) HUNDRED(X, 2)

EACH_HANDLER(DEFINE_HANDLER)

// Passes an order through every handler.
static uint64_t process(const struct order *order, uint64_t total) {
#define CALL_HANDLER(id) total = handle_##id(order, total);
  EACH_HANDLER(CALL_HANDLER)
  return total;
}

int main(void) {
  static struct order orders[ORDERS];
  for (unsigned i = 0; i < ORDERS; i++)
    for (unsigned n = 0; n < FIELDS; n++)
      orders[i].field[n] = 100 + i * (n + 1);
  orders[7].field[2] = 0;

  uint64_t total = 0;
  for (unsigned i = 0; i < REQUESTS; i++)
    total = process(&orders[i % ORDERS], total);
  for (unsigned i = 0; i < 64; i++)
    total += notes[i];
  printf("%d orders, total %016" PRIx64 "\n", REQUESTS, total);
}
