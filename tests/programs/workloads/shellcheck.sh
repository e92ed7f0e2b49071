# A Haskell program with GHC's runtime linked in. A table of data lies in front of each piece of code.
# toolchain: GHC
# debian: shellcheck
# files: /usr/bin/shellcheck
# ci: yes

train() {
  fails shellcheck --enable=all /usr/bin/ldd
}

beyond() {
  for format in json diff; do fails shellcheck --shell=sh --format=$format /usr/bin/zgrep; done
  echo 'if [ $1 == "a ]; then' >broken.sh
  fails shellcheck broken.sh
  fails shellcheck missing.sh
}
