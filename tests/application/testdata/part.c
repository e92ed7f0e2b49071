// One of an application's files. Its function "busy" does the work, and "idle" never runs.
// With PROGRAM it also has a main, which calls the library that it is linked with, if any, and the one that its argument names.
#include <dlfcn.h>
#include <stdio.h>

__attribute__((noipa)) static long busy(long n) {
  long sum = 0;
  for (volatile long i = 0; i < n; i++) sum += i % 7 ? i : 1;
  return sum;
}

__attribute__((noipa, used)) static long idle(long n) { return busy(n) + 1; }

#ifndef PROGRAM
long ENTRY(long n) { return busy(n); }
#else
long linked(long) __attribute__((weak));

int main(int argc, char **argv) {
  long rounds = 300000, sum = busy(rounds);
  if (linked) sum += linked(rounds);
#ifndef STATIC
  if (argc > 1) {
    void *library = dlopen(argv[1], RTLD_NOW);
    sum += ((long (*)(long))dlsym(library, "loaded"))(rounds);
    dlclose(library);
  }
#endif
  printf("%ld\n", sum);
}
#endif
