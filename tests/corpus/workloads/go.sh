# The workloads of the Go programs, for run-workload. prepare-go has made what they read in $inputs.
inputs=${CORPUS:?set CORPUS to the OUTDIR of prepare-go}/go-inputs
# valgrind cannot deliver the signals by which Go preempts.
[ -z "${RUNNER:-}" ] || export GODEBUG=asyncpreemptoff=1 GOMAXPROCS=1
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

case $name in
go-compile*) # SCALE picks how many of the packages are compiled, so it stops at 1.
  for files in $(printf '%s\n' "$inputs/$input"/*.files | head -n "$(scaled 8)"); do
    package=$(basename "$files" .files | cut -d- -f2- | tr _ /)
    run -p "$package" -std -complete -pack -importcfg "$inputs/importcfg" -o "$dir/out.a" \
      ${CPU_PROFILES:+-cpuprofile "$CPU_PROFILES/${package//\//_}.pprof"} "@$files"
    sha256sum <"$dir/out.a"
  done ;;
hugo)
  cp -r "$inputs/site" "$dir"
  mkdir "$dir/site/content"
  printf '%s\n' "$inputs/$input"/*.md | head -n "$(scaled 120)" | xargs cp -t "$dir/site/content"
  run --source "$dir/site" --cacheDir "$dir/cache" --minify --quiet
  cat "$dir"/site/public/*/index.html | sha256sum ;;
rclone)
  folders=(runtime,net,go,internal,syscall cmd,crypto)
  RCLONE_CONFIG=$dir/none run copy "$inputs/source/" ":chunker,remote=':memory:bucket',chunk_size=4k:" --include "/{${folders[seed - 1]}}/**" \
    --max-size "$(scaled 20)k" --use-json-log --verbose --stats 0 2>&1 | grep -o '"msg":"Copied[^,]*,"object":"[^"]*"' | grep -v _chunk | sort -u | sha256sum ;;
esac
