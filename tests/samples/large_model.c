// The broad sample in the code models that build addresses from 64-bit
// immediates and offsets from the GOT.
//
// build: gcc -O2 bfd pie|nopie|shared -mcmodel=large
// build: clang -O2 lld pie|nopie -mcmodel=large
// build: gcc -O2 mold pie -mcmodel=medium
#include "broad.c"
