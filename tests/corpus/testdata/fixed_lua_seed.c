// Linked into lua with --wrap=luaS_hash. The only call from outside lstring.c
// makes the hash seed out of addresses and the time, so runs would differ.
unsigned __wrap_luaS_hash(void) { return 1; }
