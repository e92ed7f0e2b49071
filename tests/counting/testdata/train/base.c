int base(void) { return 5; }
