# Chez Scheme's kernel, whose collector moves compiled code.
# toolchain: gcc, Chez Scheme
# debian: chezscheme
# files: /usr/bin/chezscheme

train() {
  cat >work.ss <<'END'
(define (tree depth) (if (zero? depth) (list (number->string depth)) (cons (tree (- depth 1)) (tree (- depth 1)))))
(pretty-print (list (length (tree 18)) (modulo (expt 7 50000) 1000003)))
END
  chezscheme --script work.ss
}

beyond() {
  cat >>work.ss <<'END'
(define guardian (make-guardian))
(guardian (list 'lost))
(collect (collect-maximum-generation))
(pretty-print (guardian))
(define (deep n) (if (zero? n) (call/cc (lambda (k) (k 0))) (+ 1 (deep (- n 1)))))
(pretty-print (list (deep 1000000) (guard (e (#t (condition-message e))) (compile '(vector-ref (vector) (deep 1))))))
(load-shared-object "libc.so.6")
(pretty-print ((foreign-procedure "strlen" (string) size_t) "foreign"))
END
  chezscheme -q <<<'(compile-file "work.ss")'
  chezscheme --script work.so
}
