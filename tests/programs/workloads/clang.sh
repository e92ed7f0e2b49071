# Clang's front end and static analyzer, in one large library.
# toolchain: clang (C++)
# debian: clang-19
# files: $LIB/libclang-cpp.so.19.1

train() {
  clang-19 -O1 -S "$TESTS/samples/broad.c" -o - | cksum
}

beyond() {
  clang++-19 -std=c++17 -S "$TESTS/aarch64/testdata/debian/words.cc" -o - | cksum
  clang-19 --analyze "$TESTS/samples/switches.c" 2>&1
  echo 'template <int N> int f() { return f<N + 1>() + missing; }' | fails clang-19 -fsyntax-only -xc++ -
}
