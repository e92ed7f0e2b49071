# Emacs, which starts from a dump of its heap that holds the addresses of its functions.
# toolchain: gcc
# debian: emacs-nox
# files: /usr/bin/emacs-nox

train() {
  emacs-nox -Q --batch "$TEXT" --eval '(let ((count (make-hash-table :test (quote equal))))
    (dotimes (_ 20) (goto-char 1) (while (re-search-forward "\\w+" nil t)
      (puthash (match-string 0) (1+ (gethash (match-string 0) count 0)) count)))
    (print (gethash "the" count)))'
}

beyond() {
  cat >work.el <<'END'
(print (funcall (byte-compile (lambda (n) (let ((product 1)) (dotimes (i n) (setq product (* product (1+ i)))) product))) 40))
(thread-join (make-thread (lambda () (garbage-collect) (print 'collected))))
(dolist (form '((/ 1 0) (car 1) (read "(") (throw 'up 1))) (print (condition-case e (eval form) (error (car e)))))
(with-temp-buffer (insert "int f(int a) {\nif (a)\nreturn 1;\n}\n") (c-mode) (indent-region 1 (point-max)) (print (buffer-string)))
END
  emacs-nox -Q --batch --load work.el
}
