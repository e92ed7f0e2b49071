# SQLite's shell and library.
# toolchain: gcc
# debian: sqlite3
# files: /usr/bin/sqlite3 $LIB/libsqlite3.so.0
# moves: 75%
# ci: yes

train() {
  sqlite3 words.db <"$TESTS/aarch64/testdata/debian/words.sql"
}

beyond() {
  for mode in box json csv html insert markdown; do sqlite3 words.db ".mode $mode" 'SELECT * FROM ranked LIMIT 20'; done
  sqlite3 words.db VACUUM 'PRAGMA integrity_check' .schema .sha3sum .dump
  fails sqlite3 words.db 'INSERT INTO word(id) VALUES (1)'
}
