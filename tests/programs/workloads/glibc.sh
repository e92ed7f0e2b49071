# The C library, its mathematics and its loader, under every process of the workload.
# toolchain: gcc, assembly
# debian: gcc libc6-dev perl
# files: $LIB/libc.so.6 $LIB/libm.so.6 $LIB/ld-linux-x86-64.so.2
# moves: 75%
# ci: yes

prepare() {
  for sample in cancel backtrace returns_twice; do gcc -O2 -pthread -fexceptions -rdynamic "$TESTS/samples/$sample.c" -o bin/$sample; done
}

train() {
  sort "$TEXT" | sed -E 's/([a-z]+) ([a-z]+)/\2 \1/g' | grep -ci 'the.*of'
  perl -e 'printf "%.17g\n", sin($_) * exp($_ / 9e3) + log($_) ** 1.5 for 1 .. 50000' | cksum
}

beyond() {
  cancel
  backtrace
  returns_twice
  date -d '2001-02-03 04:05 + 400 days'
  printf 'gr\303\274n\n' | iconv -f UTF-8 -t ISO-8859-15 | od -x
  seq -f %.7e 1 0.37 9
  perl -MPOSIX=tgamma,erf,cbrt,fmod,strtod -e 'print join(" ", tgamma(4.5), erf(0.3), cbrt(5), atan2(1, 3), fmod(1e20, 7), strtod("0x1.8p3")), "\n"'
  /lib64/ld-linux-x86-64.so.2 /usr/bin/getent passwd root
  # Other variants of the string and mathematical functions
  GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512VL,-AVX2,-FMA,-SSE4_2 train
}
