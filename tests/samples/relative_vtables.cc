// Vtables of 32-bit offsets. The classes have no RTTI, whose layout would need
// a C++ library built the same way.
//
// portable: yes
// build: clang -O0|-O2 lld pie|shared
// build: clang -O2 bfd nopie
// flags: -fexperimental-relative-c++-abi-vtables -fno-rtti
// moves: _ZN5Shape4areaEv _ZN6Square4areaEv _ZN6Square4nameEv
#include "check.h"

struct Shape {
  virtual int sides();
  virtual int area();
  virtual int corners();
};
struct Named {
  virtual int name();
};
struct Square : Shape, Named {
  int side = 6;
  int sides() override;
  int area() override;
  int name() override;
};

int Shape::sides() { return 0; }
int Shape::area() { return -1; }
int Shape::corners() { return sides() * 10; }
int Named::name() { return 'n'; }
int Square::sides() { return 4; }
int Square::area() { return side * side; }
int Square::name() { return 's' + side; }

int main() {
  Shape shape;
  Square square;
  EXPECT(OPAQUE(&shape)->area(), -1);
  EXPECT(OPAQUE((Shape *)&square)->area(), 36);
  EXPECT(OPAQUE((Shape *)&square)->corners(), 40);
  EXPECT(OPAQUE((Named *)&square)->name(), 's' + 6);
}
