// Interposes the functions of part.c, and prints which ones the library reaches.
#include <stddef.h>
#include <stdio.h>

int plain(void) { return 100; }
int weak(void) { return 100; }
void *valloc(size_t size) { return (void *)100; }
int chosen(void) { return 100; }

int taken(void);
void *address(void);
void call_all(int *);

#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7)
#define DECLARE(n) long caller##n(long);
#define CALL(n) caller##n(1);
EACH(DECLARE)

int main(void) {
  int got[6];
  call_all(got);
  for (int i = 0; i < 6; i++) printf("%d ", got[i]);
  printf("%s\n", address() == (void *)taken ? "same" : "other");
  EACH(CALL)
}
