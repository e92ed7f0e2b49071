# CHICKEN Scheme's library. Its functions never return: the stack is the nursery, and longjmp empties it.
# toolchain: CHICKEN
# debian: chicken-bin
# files: /usr/bin/csi /usr/lib/libchicken.so.11

train() {
  cat >work.scm <<'END'
(define (tree depth) (if (zero? depth) (list (number->string depth)) (cons (tree (- depth 1)) (tree (- depth 1)))))
(print (length (tree 16)) " " (modulo (expt 7 5000) 1000003))
END
  csi -script work.scm
}

beyond() {
  cat >more.scm <<'END'
(import (chicken condition) (chicken gc) (chicken irregex) (chicken sort))
(print (sort (irregex-extract "[a-z]+" "some words to be sorted") string<?) (call/cc (lambda (k) (gc #t) (k 1/3))))
(print (condition-case (vector-ref (vector) 1) ((exn bounds) 'bounds)))
END
  csi -script more.scm
  chicken more.scm -optimize-level 3 -output-file more.c
  grep -c C_word more.c
}
