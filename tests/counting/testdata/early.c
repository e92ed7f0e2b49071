// Work that is done before the program's entry point is reached.
#ifdef LIBRARY
void from_constructor(void);
__attribute__((constructor)) static void construct(void) { from_constructor(); }
void linked(void) {}
#else
#include "work.h"

void linked(void);
KEEP void from_constructor(void) { repeat(100); }

MARK(chosen)
KEEP void (*resolver(void))(void) {
  repeat(20);
  return chosen;
}
static void resolved(void) __attribute__((ifunc("resolver")));

int main(void) {
  linked();
  resolved();
  repeat(1000);
  puts("done");
  return 0;
}
#endif
