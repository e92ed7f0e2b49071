// The broad sample with indirect branches and returns that go through thunks.
//
// build: gcc -O2 bfd pie -mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none
// build: gcc -O2 bfd nopie -mindirect-branch=thunk-inline -fcf-protection=none
// build: clang -O2 lld pie -mretpoline -Wl,-z,retpolineplt
// moves: compare
#include "broad.c"
