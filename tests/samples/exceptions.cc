// C++ exceptions: cleanups, matching by type, rethrowing, exception
// specifications, and a throw during a cleanup.
//
// portable: yes
// build: gcc -O2 bfd|lld|mold pie|nopie|static|static-pie|shared
// build: gcc -O2 gold pie|nopie|static|shared
// build: gcc -O0|-Os bfd pie
// build: gcc -O3 bfd pie -flto
// build: clang -O0|-O2 lld pie|nopie
// build: clang -O2 lld pie|static -stdlib=libc++
// build: clang -O2 lld pie|nopie -fbasic-block-sections=all
// build: clang -O2 lld pie -fbasic-block-sections=all -stdlib=libc++
// flags: -std=gnu++14 -Wno-deprecated
// moves: main thrower with_cleanups by_type rethrows specified
#include "check.h"
#include <exception>
#include <new>

static long trail;
struct Guard {
  int digit;
  ~Guard() { trail = trail * 10 + digit; }
};
struct Base {
  virtual int code() const { return 1; }
};
struct Derived : Base {
  int code() const override { return 2; }
};

KEEP int thrower(int kind) {
  switch (kind) {
  case 1: throw 7;
  case 2: throw Derived();
  case 3: throw "text";
  case 4: throw 2.5;
  case 5: throw std::bad_alloc();
  }
  return 0;
}

KEEP int with_cleanups(int kind, int when) {
  Guard outer{1};
  if (when == 0) thrower(kind);
  for (int i = 1; i < 3; i++) {
    Guard inner{i + 1};
    if (when == i) thrower(kind);
  }
  return 0;
}

KEEP int by_type(int kind, int when) {
  trail = 0;
  try {
    return with_cleanups(kind, when);
  } catch (int value) {
    return value;
  } catch (const Base &base) {
    return base.code();
  } catch (const char *text) {
    return text[0];
  } catch (const std::exception &) {
    return 50;
  } catch (...) {
    return -1;
  }
}

KEEP int rethrows(int kind) {
  try {
    try {
      Guard guard{4};
      thrower(kind);
    } catch (int) {
      Guard guard{5};
      throw;
    } catch (double) {
      thrower(1);
    }
  } catch (int value) {
    return value + 100;
  }
  return 0;
}

KEEP int specified(int kind) throw(int, Base) {
  Guard guard{6};
  return thrower(kind);
}

struct CatchesWhileUnwinding {
  ~CatchesWhileUnwinding() { EXPECT(by_type(2, 0), 2); }
};

KEEP void must_not_throw() noexcept { thrower(OPAQUE(1)); }

int main() {
  const int caught[] = {0, 7, 2, 't', -1, 50}, trails[] = {1, 21, 231};
  for (int kind = 0; kind < 6; kind++)
    for (int when = 0; when < 3; when++) {
      EXPECT(by_type(kind, when), caught[kind]);
      EXPECT(trail, kind ? trails[when] : 231);
    }
  trail = 0;
  EXPECT(rethrows(1) + rethrows(4) + rethrows(0), 214);
  EXPECT(trail, 4544);

  std::set_unexpected([] { throw 99; });
  for (int kind = 1; kind < 5; kind += 3) try {
      CatchesWhileUnwinding object;
      specified(kind);
    } catch (int value) {
      EXPECT(value, kind == 1 ? 7 : 99);
    }

  std::set_terminate([] { puts("terminated"), exit(0); });
  try {
    OPAQUE((void (*)())must_not_throw)();
  } catch (...) {
  }
  return 1;
}
