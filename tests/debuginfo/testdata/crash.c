// Works for a while. With "crash" it then prints a backtrace from a cold block, and with "spin" it works for longer.
#include <execinfo.h>
#include <stdio.h>
#include <string.h>

// Enough small variables for perf to find one at any offset that .bss would cover.
__asm__(".macro variable\n.local zeroed\\@\n.comm zeroed\\@, 8\n.endm\n.rept 4000\nvariable\n.endr");
static volatile long sink;

__attribute__((noinline)) static void trace(void) {
	void *frames[8];
	backtrace_symbols_fd(frames, backtrace(frames, 8), 1);
}

__attribute__((always_inline)) static inline void check(long i, long bad) {
	if (i == bad) {
		trace(); // COLD
		sink = 0;
	}
}

__attribute__((noinline, noclone)) static void churn(long rounds, long bad) {
	for (long i = 0; i < rounds; i++) {
		sink = sink * 31 + i; // HOT
		check(i, bad); // INLINED
	}
}

int main(int argc, char **argv) {
	const char *mode = argc > 1 ? argv[1] : "";
	churn(strcmp(mode, "spin") ? 1000 : 100000000, strcmp(mode, "crash") ? -1 : 7); // CALL
	printf("%ld\n", sink);
}
