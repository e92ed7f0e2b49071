# gcc's C compiler, with its own collector, and the libraries that fold its constants.
# toolchain: gcc (C++)
# debian: gcc libc6-dev
# files: /usr/lib/gcc/x86_64-linux-gnu/12/cc1 $LIB/libmpfr.so.6 $LIB/libisl.so.23

compile() {
  gcc-12 -S -frandom-seed=1 -fdebug-prefix-map="$PWD"=. --param ggc-min-heapsize=2048 "$@" -o - | cksum
}

train() {
  compile -O2 -floop-nest-optimize "$TESTS/samples/broad.c"
}

beyond() {
  compile -O3 -g -march=skylake -fsanitize=undefined "$TESTS/samples/switches.c"
  compile -Os -fopenmp -fanalyzer -w "$TESTS/samples/cancel.c"
  echo 'double f(void) { return __builtin_tgamma(4.5) + __builtin_sin(2); }' | compile -O1 -xc -
  echo 'int f(void) { return missing + ; }' | fails gcc-12 -fsyntax-only -xc -
}
