// The second unit of ledger.c.
#include "ledger.h"

KEEP __attribute__((cold)) static void complain(long excess) {
  sink = -excess; // stop: excess
}

INLINE long clamp(long amount, long limit) {
  if (amount > limit) {
    complain(amount - limit); // No breakpoint: gdb misplaces one in a cold part that lies below its function.
    return limit;
  }
  return amount;
}

INLINE long charge(long fee, long limit) {
  fee = clamp(fee + 5, limit);
  if (fee % 3 == 0) {
    record(fee, 3); // stop: fee limit
    fee += sink;
  }
  return fee;
}

KEEP long settle(const struct entry *entries, int count, long limit) {
  long balance = 0, amount = 0;
  int i;
  for (i = 0; i < count; i++) {
    amount = entries[i].amount;
    switch (entries[i].kind) {
    case 0:
      balance += record(amount, 0); // stop: i amount balance
      break;
    case 1:
      balance -= charge(amount, limit);
      break;
    case 2: {
      long doubled = amount * 2;
      sink = doubled; // stop: i doubled balance
      balance ^= doubled;
      break;
    }
    case 3:
      balance += charge(amount * 2, limit);
      break;
    case 4:
      while (amount > 9) {
        sink = amount; // stop: i amount
        amount /= 3;
      }
      break;
    case 5:
      balance += 11;
      break;
    default:
      sink = balance; // stop: i balance limit
    }
  }
  return balance;
}
