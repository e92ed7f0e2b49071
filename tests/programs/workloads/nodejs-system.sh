# The system's Node.js. Upstream's packages have one program with fixed addresses, and Debian's a library.
# toolchain: gcc (C++), V8's mksnapshot
# debian: nodejs
# files: $LIB/libnode.so.*|/usr/bin/node

source "$TESTS/programs/workloads/nodejs.sh"
