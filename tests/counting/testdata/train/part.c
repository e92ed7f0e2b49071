// A library that needs another, which it finds by $ORIGIN.
int base(void);

__attribute__((noipa)) int trained(int n) { return n % 3 ? base() : n; }
__attribute__((noipa)) int untrained(int n) { return n * base(); }
