// VEX and EVEX instructions with RIP-relative operands. Each runs only where
// the processor has it; elsewhere it must still be decoded and moved.
//
// build: gcc -O3 bfd pie|nopie
// build: clang -O3 lld pie
// moves: with_avx512 with_avx2 masked
// free: with_avx512 with_avx2 masked
#include "check.h"

int input[256], weights[16] __attribute__((aligned(64))) = {3, 1, 4, 1, 5};

#define BODY                                                          \
  long total = 0;                                                     \
  for (int i = 0; i < n; i++) total += input[i] > 40 ? input[i] * 77 ^ 0x1234 : 5; \
  return total;

KEEP long scalar(int n) { BODY }
KEEP __attribute__((target("avx2"))) long with_avx2(int n) { BODY }
KEEP __attribute__((target("avx512f,avx512bw,avx512vl,avx512dq"))) long with_avx512(int n) { BODY }

KEEP __attribute__((target("avx512f"))) int masked(void) {
  int result;
  __asm__("kxnorw %%k0, %%k0, %%k1\n"
          "vpshufd $2, %1, %%zmm17%{%%k1%}%{z%}\n"
          "vpaddd %1%{1to16%}, %%zmm17, %%zmm17\n"
          "vpternlogd $0x96, %1, %%zmm17, %%zmm17\n"
          "vmovd %%xmm17, %0"
          : "=r"(result) : "m"(weights) : "k1", "xmm17");
  return result;
}

int main(void) {
  for (int i = 0; i < 256; i++) input[i] = i * 7 % 101;
  long want = scalar(OPAQUE(251));
  if (__builtin_cpu_supports("avx2")) EXPECT(with_avx2(OPAQUE(251)), want);
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")) {
    EXPECT(with_avx512(OPAQUE(251)), want);
    EXPECT(masked(), 3);
  }
  SHOW(want);
  return 0;
}
