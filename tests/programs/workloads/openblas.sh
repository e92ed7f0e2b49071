# OpenBLAS, with threads, and kernels in assembly for many processors.
# toolchain: gcc, gfortran, assembly
# debian: gfortran libopenblas0-pthread
# files: $LIB/openblas-pthread/libopenblas.so.0

source "$TESTS/programs/workloads/lapack.sh"
export LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu/openblas-pthread OPENBLAS_NUM_THREADS=2

beyond() {
  solve all
  for core in Prescott Core2 Nehalem; do OPENBLAS_CORETYPE=$core solve all; done
}
