# A large program from a recent Rust compiler, optimized at link time, with jemalloc inside.
# toolchain: rustc
# debian: libpython3.11-stdlib
# conda: ruff
# files: $PREFIX/bin/ruff

train() {
  ruff check --isolated --no-cache --exit-zero --quiet --select ALL --output-format concise /usr/lib/python3.11/json | cksum
}

beyond() {
  ruff check --isolated --no-cache --exit-zero --quiet --select ALL --output-format json /usr/lib/python3.11/email | cksum
  ruff format --isolated - </usr/lib/python3.11/argparse.py | cksum
  echo 'def f(:' | fails ruff format --isolated -
}
