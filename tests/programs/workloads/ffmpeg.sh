# FFmpeg's codecs, filters and scaler, with threads and much assembly. One of its scalers copies fragments of its own code.
# toolchain: gcc, nasm
# debian: ffmpeg
# files: /usr/bin/ffmpeg $LIB/libavcodec.so.59 $LIB/libavfilter.so.8 $LIB/libavutil.so.57 $LIB/libswscale.so.6

convert() {
  ffmpeg -nostdin -loglevel error -y "$@"
}

train() {
  convert -f lavfi -i testsrc2=duration=1 -f lavfi -i sine=duration=1 -threads 2 -c:v mpeg4 -c:a aac -bitexact first.mkv
  convert -i first.mkv -vf scale=200:150 -f md5 -
}

beyond() {
  convert -i first.mkv -c:v libx264 -threads 1 -c:a flac -bitexact second.mkv
  for flags in all 0; do
    convert -cpuflags ${flags/all/+mmx} -threads 2 -i second.mkv -vf yadif,unsharp,scale=640:480:flags=fast_bilinear,format=rgb24 -f md5 -
  done
  convert -i second.mkv -frames:v 5 -c:v ffv1 -c:a ac3 -bitexact -f md5 -
  fails convert -i missing.mkv -f null -
}
