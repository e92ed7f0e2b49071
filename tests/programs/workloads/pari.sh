# The PARI calculator on GMP, whose assembly computes jumps into unrolled loops.
# toolchain: gcc, assembly
# debian: pari-gp
# files: /usr/bin/gp $LIB/libgmp.so.10

train() {
  gp -q -f <<<'print(fibonacci(10^7) % (2^89 - 1), " ", factor(2^128 + 1), " ", sum(n = 1, 30000, 1 / n) * 1.)'
}

beyond() {
  gp -q -f -D nbthreads=2 <<'END'
default(realprecision, 500); print(zeta(3) + gamma(1 / 3) + sqrtn(2, 7))
print(parapply(n -> nextprime(3^n) - 3^n, [100, 200, 300, 400]), bnfinit(x^3 - 11).no, gcd(7^9000 - 1, 7^6000 - 1) % 1009)
print(iferr(1 / Mod(2, 4), e, errname(e)), eval("matdet(mathilbert(20))"))
END
}
