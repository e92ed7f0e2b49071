// Pointers to member functions. An odd one means a virtual function, so moved
// members must keep an even address.
//
// portable: yes
// build: gcc -O0|-Os bfd pie|nopie
// build: clang -Os lld pie|shared
// moves: _ZN7Counter3getILi1EEEiv _ZN7Counter3getILi8EEEiv
#include "check.h"

struct Counter {
  int value = 100;
  template <int n> __attribute__((noinline)) int get() { return n % 2 ? value + n : n + OPAQUE(value); }
  virtual int dynamic() { return 109; }
};

typedef int (Counter::*Member)();
Member members[] = {&Counter::get<0>, &Counter::get<1>, &Counter::get<2>, &Counter::get<3>,
                    &Counter::get<4>, &Counter::get<5>, &Counter::get<6>, &Counter::get<7>,
                    &Counter::get<8>, &Counter::dynamic};

KEEP int call(Counter &counter, Member member) { return (counter.*member)(); }

int main() {
  Counter counter;
  for (int i = 0; i < 10; i++) EXPECT(call(counter, OPAQUE(&members[0])[i]), 100 + i);
  EXPECT(members[OPAQUE(3)] == &Counter::get<3>, 1);
}
