// Prints its own base name and a sum. With LOAD, it opens the library that its argument names.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int trained(int);

int main(int argc, char **argv) {
#ifdef LOAD
  void *library = dlopen(argv[1], RTLD_NOW);
  if (!library) return fputs(dlerror(), stderr), 1;
  int (*trained)(int) = dlsym(library, "trained");
#endif
  int sum = 0;
  for (int i = 0; i < 10; i++) sum += trained(i);
  printf("%s %d\n", strrchr(argv[0], '/') + 1, sum);
}
