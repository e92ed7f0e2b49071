# rclone, a large static program, which copies through encryption and compression.
# toolchain: Go 1.23
# conda: rclone=1.69
# files: $PREFIX/bin/rclone
# moves: 99%

train() {
  export RCLONE_CONFIG=$PWD/rclone.conf
  printf '[secret]\ntype = crypt\nremote = %s/locked\npassword = %s\n[small]\ntype = compress\nremote = secret:\n' "$PWD" "$(rclone obscure word)" >rclone.conf
  rclone copy --quiet --copy-links /usr/share/common-licenses secret:plain
  rclone lsf --format ps secret:plain | sort
}

beyond() {
  rclone sync --quiet "$TESTS/samples" small:packed
  rclone check --quiet --download "$TESTS/samples" small:packed
  rclone hashsum sha256 --download secret:plain | sort | cksum
  rclone tree --quiet secret:plain
  GODEBUG=gctrace=0 GOGC=5 rclone cat small:packed --include '*.rs' | wc -c
  fails rclone cat missing: | tail -n 1
}
