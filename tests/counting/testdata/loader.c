// Does 1000 pieces of work. Then it loads each library that it is given, has it
// do 100 for each argument so far, and unloads it if "close" follows.
#include "work.h"

#ifndef LIBRARY
#include <dlfcn.h>
#include <string.h>

int main(int argc, char **argv) {
  void *library = NULL;
  repeat(1000);
  for (int i = 1; i < argc; i++) {
    if (!strcmp(argv[i], "close")) {
      dlclose(library);
      EXPECT(dlopen(argv[i - 1], RTLD_NOW | RTLD_NOLOAD), 0);
      continue;
    }
    EXPECT(!(library = dlopen(argv[i], RTLD_NOW)), 0);
    ((void (*)(long))dlsym(library, "repeat"))(100 * i);
  }
  return 0;
}
#endif
