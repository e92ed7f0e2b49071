# The x264 encoder, whose assembly calls its own helpers with conventions of its own.
# toolchain: gcc, nasm
# debian: x264
# files: /usr/bin/x264 $LIB/libx264.so.164

encode() {
  x264 --quiet --no-progress --demuxer raw --input-res 176x144 --frames 12 --output - "$@" frames.yuv 2>/dev/null | cksum
}

train() {
  seq 200000 >frames.yuv
  encode --threads 2
}

beyond() {
  encode --preset slower --threads 2
  encode --asm SSSE3 --no-cabac --interlaced --threads 1
  encode --output-depth 10 --threads 1
  encode --no-asm --threads 1
}
