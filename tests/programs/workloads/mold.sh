# A linker in C++ that runs on all processors, with its allocator inside.
# toolchain: gcc (C++)
# debian: mold g++
# files: /usr/bin/mold

prepare() {
  g++ -std=c++17 -g -ffunction-sections -c "$TESTS/aarch64/testdata/debian/words.cc"
}

link() {
  g++ -fuse-ld=mold -Wl,--no-fork "$PREFIX/words.o" "$@" -o words
}

train() {
  link -static
  cksum words
}

beyond() {
  link -static-libstdc++ -Wl,--gc-sections,--icf=all,--compress-debug-sections=zlib,--gdb-index
  cksum words
  ./words all <"$TEXT"
  fails link -lmissing
}
