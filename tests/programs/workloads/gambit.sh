# Gambit Scheme's library, in which each module is one function of computed jumps.
# toolchain: Gambit
# debian: gambc
# files: $LIB/libgambit.so.4

train() {
  gsi -e '(define (tree d) (if (zero? d) (list (number->string d)) (cons (tree (- d 1)) (tree (- d 1))))) (write (length (tree 17)))'
}

beyond() {
  gsi -e "$(cat <<'END'
(define (start n) (thread-start! (make-thread (lambda () (modulo (expt n 50000) 1000003)))))
(write (map thread-join! (map start '(3 5 7))))
(##gc)
(write (with-exception-catcher range-exception? (lambda () (vector-ref (vector) 1))))
(write (u8vector->object (object->u8vector (list (call/cc (lambda (k) (k 1/3))) (sqrt -2)))))
END
)"
}
