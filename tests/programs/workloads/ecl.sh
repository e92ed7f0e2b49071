# Embeddable Common Lisp, whose library is Lisp that was compiled to C.
# toolchain: ECL
# debian: ecl
# files: $LIB/libecl.so.21.2

train() {
  ecl --norc --eval '(progn (print (loop for i below 20000 sum (length (format nil "~r" i)))) (quit))'
}

beyond() {
  cat >work.lisp <<'END'
(defgeneric work (n) (:method ((n integer)) (mod (expt n 20000) 1000003)))
(print (mapcar #'mp:process-join (loop for n in '(3 5 7) collect (mp:process-run-function 'worker #'work n))))
(ext:gc t)
(dolist (form '((work "text") (car (work 2)) (/ 1d0 (- (work 2) (work 2)))))
  (print (handler-case (eval form) (error (c) (type-of c)))))
END
  ecl --norc --shell work.lisp
}
