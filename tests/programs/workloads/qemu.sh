# An emulator that translates AArch64 code as it runs, and leaves the translation by longjmp.
# toolchain: gcc, QEMU's TCG
# debian: qemu-user g++-aarch64-linux-gnu libc6-dev-arm64-cross
# files: /usr/bin/qemu-aarch64

prepare() {
  aarch64-linux-gnu-g++ -std=c++17 -static -pthread "$TESTS/aarch64/testdata/debian/words.cc" -o words
}

train() {
  qemu-aarch64 "$PREFIX/words" train <"$TEXT"
}

beyond() {
  for cpu in cortex-a53 max; do qemu-aarch64 -cpu $cpu "$PREFIX/words" all <"$TEXT"; done
}
