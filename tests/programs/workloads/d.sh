# D's runtime and standard library: a conservative collector, fibers, and exceptions of its own.
# toolchain: LDC
# debian: ldc gcc libc6-dev
# files: $LIB/libdruntime-ldc-shared.so.100 $LIB/libphobos2-ldc-shared.so.100

prepare() {
  cat >work.d <<'END'
import core.memory, core.thread, std;

BigInt factorial(int n) { return n ? n * factorial(n - 1) : BigInt(1); }

void main(string[] args) {
  int[string] count;
  foreach (round; 0 .. 40) foreach (word; readText(args[1]).split) count[word.toLower.idup]++;
  writeln(count.length, " ", count["the"], " ", factorial(3000) % 1000000007);
  if (args.length == 2) return;
  writeln(taskPool.amap!factorial([10, 20, 30]), parseJSON(`{"a": [1, 2.5]}`).toPrettyString);
  auto fiber = new Fiber({ Fiber.yield(); GC.collect(); "x".to!int; });
  fiber.call();
  try fiber.call(); catch (ConvException e) writeln(e.msg);
  try parseJSON("{"); catch (Exception e) writeln(typeid(e)); finally writeln(Date(2020, 1, 31) + 40.days);
}
END
  ldc2 -link-defaultlib-shared work.d -of bin/work
}

train() {
  work "$TEXT"
}

beyond() {
  work "$TEXT" all
}
