// The broad sample with control-flow protection. Few machines enforce it, so
// TestControlFlowProtectionSurvives looks at the instructions too.
//
// build: gcc -O2 bfd pie|nopie -Wl,-z,ibtplt,-z,ibt,-z,shstk
// build: clang -O2 lld pie -Wl,-z,force-ibt
// flags: -fcf-protection=full
// moves: main classify interpret compare
// free: classify
#include "broad.c"
