# PHP, whose interpreter keeps its state in global registers and is entered from compiled traces.
# toolchain: gcc, PHP's JIT
# debian: php8.2-cli php8.2-opcache
# files: /usr/bin/php8.2 /usr/lib/php/20220829/opcache.so

php() {
  php8.2 -n -d zend_extension=opcache -d opcache.enable_cli=1 -d opcache.file_update_protection=0 "$@"
}

train() {
  cat >work.php <<'END'
<?php
$count = [];
for ($round = 0; $round < 100; $round++)
  foreach (preg_split('/\W+/', file_get_contents($argv[1])) as $word) $count[strtolower($word)] = ($count[strtolower($word)] ?? 0) + 1;
arsort($count);
echo json_encode(array_slice($count, 0, 9)), "\n";
END
  php work.php "$TEXT"
}

beyond() {
  cat >>work.php <<'END'
function squares() { for ($i = 0; $i < 100000; $i++) { $cycle = new stdClass; $cycle->self = $cycle; yield $i * $i; } }
$fiber = new Fiber(function () { $sum = 0; foreach (squares() as $n) $sum += $n % 7; Fiber::suspend($sum); intdiv(1, 0); });
echo $fiber->start(), hash('sha3-256', serialize($count)), date('c', 1000000000), "\n";
foreach ([fn() => $fiber->resume(), fn() => eval('if then'), fn() => strlen([])] as $fault)
  try { $fault(); } catch (Throwable $e) { echo get_class($e), "\n"; }
END
  for jit in off tracing function; do php -d opcache.jit_buffer_size=16M -d opcache.jit=$jit work.php "$TEXT"; done
}
