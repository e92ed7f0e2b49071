// Makes the file large enough for gobolt to align its hot code in it.
__asm__(".section .ballast, \"\", @progbits\n.fill 20 << 20, 1, 1\n.previous");
