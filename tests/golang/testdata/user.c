#include <stdio.h>

int countLetters(int depth);

int main(void) { printf("%d\n", countLetters(5000)); }
