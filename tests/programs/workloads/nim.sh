# Nim's compiler, with a collector that scans the stack, and a virtual machine for macros and scripts.
# toolchain: Nim
# debian: nim
# files: /usr/bin/nim

train() {
  cat >work.nims <<'END'
import std/[algorithm, sequtils, strutils]
echo toSeq(1 .. 2000).mapIt(toHex(it * 7919 mod 1009, 3)).sorted[1000]
try: discard parseInt("x")
except ValueError as e: echo e.msg
END
  nim e --hints:off work.nims
}

beyond() {
  mv work.nims program.nim
  nim js --hints:off -d:release program.nim
  cksum program.js
  echo 'let x: int = "text"' >wrong.nim
  fails nim check --hints:off wrong.nim | sed "s|$PWD||"
}
