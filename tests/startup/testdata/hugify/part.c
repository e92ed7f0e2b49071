// The code that goes on huge pages. With BIG it needs two of them.
__attribute__((noinline)) long work(long x) {
#ifdef BIG
  if (x < 0) __asm__ volatile(".rept 300000\n movabs $1, %%r11\n .endr" ::: "r11");
#endif
  for (int i = 0; i < 10; i++) x = x * 31 + i;
  return x;
}

long never_called(long x) { return x + 1; }
