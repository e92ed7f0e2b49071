# Gforth, whose threaded code is lists of the addresses of labels, and whose signal handlers throw.
# toolchain: gcc, Gforth
# debian: gforth
# files: /usr/bin/gforth-fast /usr/bin/gforth

fibonacci=': fibonacci dup 2 < if exit then dup 1- recurse swap 2 - recurse + ;'

train() {
  for engine in gforth gforth-fast; do $engine -e "$fibonacci 30 fibonacci . bye"; done
}

beyond() {
  for engine in gforth gforth-fast; do
    $engine -e "$fibonacci 32 fibonacci . : divide 1 0 / ; : fetch 0 @ ; ' divide catch . ' fetch catch . 2e fsqrt f.
      : again s\" 6 7 * .\" evaluate ; again bye"
  done
}
