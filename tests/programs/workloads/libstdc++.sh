# The C++ library and the unwinder, which throws through its own rewritten frames.
# toolchain: gcc (C++)
# debian: g++
# files: $LIB/libstdc++.so.6 $LIB/libgcc_s.so.1
# moves: 75%
# ci: yes

prepare() {
  g++ -std=c++17 -pthread "$TESTS/aarch64/testdata/debian/words.cc" -o bin/words
}

train() {
  for _ in {1..50}; do cat "$TEXT"; done | words train
}

beyond() {
  words all <"$TEXT"
}
