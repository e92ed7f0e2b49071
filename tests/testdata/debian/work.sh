#!/bin/bash
# work.sh NAME train|all FILE
#
# Gives work to FILE, which is a copy of Debian's NAME, and prints the same on every run. A library is
# found by the loader instead. `all` goes on past `train`, into code of which a profile knows nothing.
set -euo pipefail
name=$1 amount=$2 file=$3
here=$(dirname "$(realpath "$0")")
corpus=$here/../../corpus
export LC_ALL=C TZ=UTC
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
end_of_training() { [ "$amount" = all ] || exit 0; }

case $name in
python3.11)
  SCALE=0.03 "$corpus/run-workload" python train "$file"
  end_of_training
  SCALE=0.03 "$corpus/run-workload" python eval "$file" ;;
bash | perl)
  "$file" "$here/words.$name" "$amount" </usr/share/common-licenses/GPL-3 ;;
sqlite3 | libsqlite3.so.0)
  [ "$name" = sqlite3 ] || file=/usr/bin/sqlite3
  "$file" -init /dev/null words.db <"$here/words.sql"
  end_of_training
  for mode in box json csv html insert markdown; do
    "$file" -init /dev/null words.db ".mode $mode" 'SELECT * FROM ranked LIMIT 20'
  done
  "$file" -init /dev/null words.db VACUUM 'PRAGMA integrity_check' .schema .sha3sum .dump ;;
libstdc++.so.6)
  "$WORDS" "$amount" </usr/share/common-licenses/GPL-3 ;;
libcrypto.so.3)
  text=/usr/share/common-licenses/GPL-3 key=000102030405060708090a0b0c0d0e0f
  for digest in sha256 sha512 md5; do openssl dgst -$digest $text; done
  openssl enc -aes-128-cbc -K $key -iv $key -a -in $text
  end_of_training
  for digest in sha1 sha3-256 blake2b512 sm3; do openssl dgst -$digest -hmac secret $text; done
  for cipher in aes-256-ctr chacha20 camellia-256-cbc aria-256-ofb; do
    openssl enc -$cipher -K $key$key -iv $key -in $text | cksum
  done
  for kind in rsa:1024 ed25519 'ec -pkeyopt ec_paramgen_curve:P-256' 'ec -pkeyopt ec_paramgen_curve:P-384'; do
    openssl req -x509 -newkey $kind -nodes -subj /CN=test -keyout key.pem -out cert.pem 2>/dev/null
    # The system's own library judges the signature.
    env -u LD_LIBRARY_PATH openssl verify -check_ss_sig -CAfile cert.pem cert.pem
  done ;;
libc.so.6)
  sort /usr/share/common-licenses/GPL-3 | sed -E 's/([a-z]+) ([a-z]+)/\2 \1/g' | grep -ci 'the.*of'
  perl "$here/words.perl" "$amount" </usr/share/common-licenses/GPL-3
  end_of_training
  "$WORDS" all </usr/share/common-licenses/GPL-3
  date -d '2001-02-03 04:05 + 400 days'
  printf 'gr\303\274n\n' | iconv -f UTF-8 -t UTF-16BE | od -x
  seq -f %.7e 1 0.37 9
  SCALE=0.01 "$corpus/run-workload" python eval /usr/bin/python3.11 ;;
cc1plus)
  compile() { "$file" -quiet -imultiarch x86_64-linux-gnu -D_GNU_SOURCE -std=c++17 -frandom-seed=1 "$@" -o - | sha256sum; }
  compile -O2 -DPARTS=1 "$corpus/workloads/train.cpp"
  end_of_training
  compile -O3 -g -gno-record-gcc-switches -fdebug-prefix-map="$scratch"=. -DPARTS=4 "$corpus/workloads/eval.cpp" ;;
*) echo "work.sh: unknown name $name" >&2; exit 2 ;;
esac
