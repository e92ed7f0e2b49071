//go:build large

#define TIMES4(x) x; x; x; x
#define KIB2 NOOP; PCALIGN $2048

// padding has 16 MiB of code.
TEXT ·padding(SB), $0-0
	TIMES4(TIMES4(TIMES4(TIMES4(TIMES4(TIMES4(KIB2; KIB2))))))
	RET
