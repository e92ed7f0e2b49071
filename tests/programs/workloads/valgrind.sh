# Valgrind's memory checker: a static program without a C library, at an odd address, some of whose code runs in its own emulator.
# toolchain: gcc, VEX
# debian: valgrind gcc libc6-dev
# files: /usr/libexec/valgrind/memcheck-amd64-linux

prepare() {
  gcc -O1 -pthread -fexceptions "$TESTS/samples/cancel.c" -o bin/cancel
  echo 'int main(void) { char *p = __builtin_malloc(4); return p[4] & 0; }' | gcc -w -xc - -o bin/leak
}

train() {
  valgrind -q sort "$TEXT" | cksum
}

beyond() {
  valgrind -q --track-origins=yes cancel
  fails valgrind -q --leak-check=full --error-exitcode=3 leak | sed -E 's/==[0-9]+==|0x[0-9A-Fa-f]+//g'
}
