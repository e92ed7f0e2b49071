# A JavaScript runtime in Zig around JavaScriptCore, whose interpreter is generated assembly.
# toolchain: Zig, clang (C++), offlineasm
# conda: bun
# files: $PREFIX/bin/bun

export DO_NOT_TRACK=1 BUN_ENABLE_CRASH_REPORTING=0

train() {
  bun --eval 'const words = (await Bun.file(process.argv[1]).text()).toLowerCase().match(/\w+/g), count = new Map();
    for (let round = 0; round < 100; round++) for (const word of words) count.set(word, [(count.get(word)?.[0] ?? 0) + 1]);
    console.log(JSON.stringify([...count].sort((a, b) => b[1] - a[1]).slice(0, 9)))' "$TEXT"
}

beyond() {
  cat >more.ts <<'END'
const add = (a: any, b: any) => a + b;
let sum = 0;
for (let i = 0; i < 3e6; i++) sum = add(sum, i) % 1000003;
if (Bun.isMainThread) {
  const recurse = (n: number): number => recurse(n + 1) + 1;
  for (const fault of [() => recurse(0), () => null!.x, () => eval('if then')]) try { fault(); } catch (e) { console.log(e.name); }
  Bun.gc(true);
  console.log(add(sum, 'deoptimized'), 7n ** 200n % 1000000007n, Bun.hash(Bun.gzipSync('text')));
  new Worker(import.meta.url).onmessage = event => { console.log(event.data); process.exit(); };
} else {
  postMessage(sum);
  setInterval(() => {}, 1e6); // Bun itself sometimes crashes if a worker ends just as the process does.
}
END
  bun more.ts
  bun build --minify more.ts
}
