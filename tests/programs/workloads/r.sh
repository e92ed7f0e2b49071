# R with its bytecode compiler, and its statistics in C and Fortran.
# toolchain: gcc, gfortran
# debian: r-base-core
# files: /usr/lib/R/lib/libR.so /usr/lib/R/library/stats/libs/stats.so

export OPENBLAS_NUM_THREADS=1

train() {
  Rscript -e 'set.seed(1); x <- rnorm(1e5); total <- 0; for (v in x) total <- total + v^2; print(total); print(summary(lm(dist ~ speed, cars)))'
}

beyond() {
  Rscript - <<'END'
set.seed(2)
invisible(gc())
print(predict(loess(dist ~ speed, cars), 10))
print(kmeans(iris[1:4], 3)$size)
print(optim(c(0, 0), function(p) sum((p - 1:2)^2), method = "L-BFGS-B")$par)
print(unlist(parallel::mclapply(1:2, function(n) Mod(fft(1:64))[n + 1], mc.cores = 2)))
for (text in c("log(-1)", "stop('thrown')", "if then", "1 + 'a'"))
  print(tryCatch(eval(parse(text = text)), condition = conditionMessage))
END
}
