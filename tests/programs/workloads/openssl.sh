# OpenSSL, whose generated assembly has tables among its code.
# toolchain: gcc, perlasm
# debian: openssl
# files: $LIB/libcrypto.so.3
# moves: 75%
# ci: yes

key=000102030405060708090a0b0c0d0e0f

train() {
  for digest in sha256 sha512 md5; do seq 300000 | openssl dgst -$digest; done
  openssl enc -aes-128-cbc -K $key -iv $key -a -in "$TEXT"
}

beyond() {
  # The second setting hides the processor's extensions, so that other assembly runs.
  for setting in PLAIN=no OPENSSL_ia32cap=0:0; do
    for digest in sha1 sha3-256 blake2b512 sm3; do env $setting openssl dgst -$digest -hmac secret "$TEXT"; done
    for cipher in aes-256-ctr chacha20 camellia-256-cbc aria-256-ofb; do
      env $setting openssl enc -$cipher -K $key$key -iv $key -in "$TEXT" | cksum
    done
  done
  for kind in rsa:1024 ed25519 'ec -pkeyopt ec_paramgen_curve:P-256' 'ec -pkeyopt ec_paramgen_curve:P-384'; do
    openssl req -x509 -newkey $kind -nodes -subj /CN=test -keyout key.pem -out cert.pem 2>/dev/null
    openssl verify -check_ss_sig -CAfile cert.pem cert.pem
  done
}
