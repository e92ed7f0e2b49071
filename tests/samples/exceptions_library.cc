// Exceptions that pass from a library to the program and back.
//
// portable: yes
// build: gcc -O2 bfd pie|nopie
// build: clang -O2 lld pie -stdlib=libc++
// library: linked
// moves: library_throws library_catches library_cleans_up program_throws
#include "check.h"

struct Error {
  int code;
};
struct Count {
  int &count;
  ~Count() { count++; }
};
extern "C" int library_throws(int), library_catches(int (*)(int)), library_cleans_up(int (*)(int), int &);

#ifdef LIBRARY
KEEP int library_throws(int code) { return code ? throw Error{code} : 0; }
KEEP int library_catches(int (*callback)(int)) {
  try {
    return callback(2);
  } catch (Error &error) {
    return error.code;
  }
}
KEEP int library_cleans_up(int (*callback)(int), int &count) {
  Count guard{count};
  return callback(3);
}
#else
KEEP int program_throws(int code) { return code ? throw Error{code * 10} : 0; }

int main() {
  int count = 0, total = 0;
  EXPECT(library_catches(program_throws), 20);
  for (int i = 0; i < 2; i++) try {
      library_cleans_up(i ? program_throws : library_throws, count);
    } catch (Error &error) {
      total += error.code;
    }
  EXPECT(total, 33);
  EXPECT(count, 2);
}
#endif
