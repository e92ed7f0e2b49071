// The broad sample with its static relocations in the compact CREL form.
//
// portable: yes
// build: clang -O2 lld pie|nopie|shared
// flags: -Wa,--crel,--allow-experimental-crel
// sections: .crel.text
// moves: main classify interpret compare
// free: classify
#include "broad.c"
