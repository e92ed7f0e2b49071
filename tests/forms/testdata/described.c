// Sections that are not loaded: two that name code, and one that does not.
//
// build: gcc -O1 bfd pie
#include <stdio.h>

__attribute__((noinline)) int first(int x) { return x > 1 ? x * 3 : x + 8; }
__attribute__((noinline)) int second(int x) { return x & 1 ? first(x) : 2; }
int main(int argc, char **argv) { return printf("%d\n", second(argc)) < 0; }

__asm__(".pushsection .function_list, \"\"; .quad first, second, main; .popsection\n"
        ".pushsection .gnu.build.attributes, \"\", %note; .balign 4\n"
        ".long 4, 16, 0x101; .asciz \"GA!\"; .quad first, first + 4; .popsection\n"
        ".pushsection .payload, \"\"; .ascii \"kept as it is\"; .popsection");
