# Node.js with the V8 and OpenSSL that upstream bundles. V8's built-ins are one blob of code, reached by base and offset.
# toolchain: gcc (C++), V8's mksnapshot
# conda: nodejs
# files: $PREFIX/lib/libnode.so.*

train() {
  node - "$TEXT" <<'END'
const words = require('fs').readFileSync(process.argv[2], 'utf8').toLowerCase().match(/\w+/g);
const tree = depth => depth ? [tree(depth - 1), tree(depth - 1)] : [];
const size = node => node.reduce((sum, child) => sum + size(child), 1);
const count = new Map();
for (let round = 0; round < 20; round++) for (const word of words) count.set(word, (count.get(word) ?? 0) + size(tree(3)));
console.log(JSON.stringify([...count].sort((a, b) => b[1] - a[1]).slice(0, 20)));
END
}

beyond() {
  cat >more.js <<'END'
const {Worker, isMainThread, parentPort} = require('worker_threads');
const add = (a, b) => a + b;
function hot() {
  let sum = 0;
  for (let i = 0; i < 3e6; i++) sum = add(sum, i) % 1000003;
  return add(sum, 'deoptimized');
}
async function main() {
  console.log(hot(), 7n ** 200n % 1000000007n, new Intl.NumberFormat('de').format(1234567.891));
  const recurse = n => recurse(n + 1) + 1;
  for (const fault of [() => recurse(0), () => null.x, () => JSON.parse('{'), () => eval('if then')])
    try { fault(); } catch (e) { console.log(e.name); }
  let kept = [];
  for (let i = 0; i < 2e5; i++) kept[i % 5000] = {i, text: 'x' + i};
  gc();
  console.log(kept[17], [...(function* () { yield* 'héllo'.normalize('NFD'); })()].length);
  // (func (export "f") (param i32) (result i32) (i32.load (local.get 0))), with a page of memory
  const bytes = Buffer.from('0061736d0100000001060160017f017f030201000503010001070501016600000a0901070020002802000b', 'hex');
  const {f} = (await WebAssembly.instantiate(bytes)).instance.exports;
  try { console.log(f(8)); f(1 << 20); } catch (e) { console.log(e.message); }
  const packed = await require('util').promisify(require('zlib').gzip)(JSON.stringify(kept));
  console.log(require('crypto').createHash('sha256').update(packed).digest('hex'));
  new Worker(__filename).on('message', console.log);
}
if (isMainThread) main(); else parentPort.postMessage(hot());
END
  node --expose-gc more.js
}
