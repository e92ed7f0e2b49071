// Tells which file it is run from, by where a function lies, and does what its arguments ask.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) static char *here(void) { return __builtin_return_address(0); }

extern char __ehdr_start[];

int main(int argc, char **argv) {
  long place = here() - __ehdr_start;
  if (argc == 1)
    printf("%lx\n", place);
  else if (!strcmp(argv[1], "status"))
    return place != strtol(argv[2], NULL, 16);
  else if (!strcmp(argv[1], "grow") && place != strtol(argv[2], NULL, 16))
    for (volatile char *p = malloc(32 << 20), *end = p + (32 << 20); p < end; p += 4096) *p = 1;
  return 0;
}
