# Guile, with its compiler to machine code, continuations that copy the C stack, and Boehm's collector.
# toolchain: gcc, Guile's JIT
# debian: guile-3.0
# files: $LIB/libguile-3.0.so.1 $LIB/libgc.so.1

train() {
  guile-3.0 -c '(define (tree d) (if (zero? d) (list (number->string d)) (cons (tree (- d 1)) (tree (- d 1))))) (write (length (tree 16)))'
}

beyond() {
  guile-3.0 -c "$(cat <<'END'
(use-modules (ice-9 threads) (ice-9 regex) (system base compile))
(define work (compile '(lambda (n) (let loop ((i 0) (kept '())) (if (< i 300000) (loop (+ i 1) (cons (* i n) kept)) (apply + kept))))))
(write (map join-thread (map (lambda (n) (call-with-new-thread (lambda () (work n)))) '(1 2.5 1/3))))
(gc)
(let ((again #f) (rounds 0))
  (write (sort (list 3 1 2) (lambda (a b) (call/cc (lambda (k) (set! again k))) (< a b))))
  (set! rounds (+ rounds 1))
  (when (< rounds 3) (again #f)))
(write (catch #t (lambda () (vector-ref (vector) 1)) (lambda (key . _) key)))
(write (match:substring (string-match "[a-z]+" "12 words")))
END
)"
}
