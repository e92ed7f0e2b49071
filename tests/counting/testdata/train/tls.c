// More initial-exec thread-local storage than glibc keeps spare.
static __thread volatile char cache[20000] __attribute__((tls_model("initial-exec")));

int cached(int i) { return cache[i]++; }
