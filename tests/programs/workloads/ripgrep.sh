# A Rust program with threads and vector code, and the library that compiles its Perl patterns to machine code.
# toolchain: rustc
# debian: ripgrep
# files: /usr/bin/rg $LIB/libpcre2-8.so.0
# moves: 75%
# ci: yes

train() {
  rg --threads 3 --count '\b\w+(ion|ing)\b' /usr/share/common-licenses /usr/include/linux | sort
  rg --pcre2 --count '(\w+) \1' "$TEXT"
}

beyond() {
  rg --pcre2 --only-matching '(?<=the )(\w)\w*\1\b' "$TEXT"
  rg --ignore-case --multiline --context 1 --color always --replace '[$1]' 'free\s+(\p{L}+)|warranty' "$TEXT"
  fails rg '(unclosed' "$TEXT"
}
