# SBCL's runtime, whose moving collector and signal handlers serve compiled Lisp.
# toolchain: gcc, SBCL
# debian: sbcl
# files: /usr/bin/sbcl

lisp() {
  cat >work.lisp
  sbcl --noinform --no-sysinit --non-interactive --load work.lisp
}

train() {
  lisp <<'END'
(defun tree (depth) (if (zerop depth) (list (format nil "~r" depth)) (cons (tree (1- depth)) (tree (1- depth)))))
(print (loop repeat 30 for kept = (tree 13) do (gc) sum (length kept)))
END
}

beyond() {
  lisp <<'END'
(defun deep (n) (1+ (deep (1+ n))))
(defun work (n) (funcall (compile nil `(lambda () (loop for i below 200000 count (evenp (length (make-list (mod i ,n)))))))))
(print (mapcar #'sb-thread:join-thread (loop for n in '(30 50 70) collect (sb-thread:make-thread #'work :arguments n))))
(gc :full t)
(dolist (form '((missing) (car (work 2)) (/ 1d0 (- (work 2) (work 2))) (deep 0)))
  (print (handler-case (eval form) (serious-condition (c) (type-of c)))))
END
}
