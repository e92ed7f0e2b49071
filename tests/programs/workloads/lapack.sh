# The reference LAPACK and BLAS, and Fortran's runtime with its formatted input and output.
# toolchain: gfortran
# debian: gfortran liblapack3 libblas3
# files: $LIB/lapack/liblapack.so.3 $LIB/blas/libblas.so.3 $LIB/libgfortran.so.5

export LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu/lapack:/usr/lib/x86_64-linux-gnu/blas

prepare() {
  gfortran -O1 -ffree-form -xf95 - -o bin/solve -l:liblapack.so.3 -l:libblas.so.3 <<'END'
program solve
  integer, parameter :: n = 200
  real(8) :: a(n, n), b(n, n), x(n), y(n), work(20 * n)
  complex(8) :: c(n, n)
  integer :: pivots(n), info, i
  character(40) :: text = '1.5 two'
  a = reshape([(sin(dble(i) ** 2), i = 1, n * n)], [n, n])
  b = matmul(a, transpose(a))
  call dsyev('V', 'U', n, b, n, x, work, size(work), info)
  print '(i3, 4es25.16)', info, x(1:n:50)
  if (command_argument_count() == 0) stop
  c = cmplx(a, cshift(b, 3), 8)
  call zgetrf(n, n, c, n, pivots, info)
  b = a
  call dgesvd('N', 'N', n, n, b, n, x, b, 1, b, 1, work, size(work), info)
  print *, c(n, n), maxloc(abs(a)), x(1:2)
  call dgeev('N', 'N', n, a, n, x, y, b, 1, b, 1, work, size(work), info)
  read (text, *, iostat=info, iomsg=text) x(1:2)
  print *, sum(abs(y)), info, trim(text)
end
END
}

train() {
  solve
}

beyond() {
  solve all
}
