# Redis with its Lua and its allocator. Debian's server is a link to this file, which acts by the name that it is given.
# toolchain: gcc
# debian: redis-tools
# files: /usr/bin/redis-check-rdb $LIB/libjemalloc.so.2
# moves: 75%
# ci: yes

# serve runs the commands of its standard input in a server of its own.
serve() {
  (exec -a redis-server redis-check-rdb --port 0 --unixsocket socket --io-threads 2 --enable-debug-command yes >server.log) &
  await test -S socket
  await sh -c 'redis-cli -s socket ping | grep PONG'
  redis-cli -s socket
  redis-cli -s socket shutdown save
  wait $!
}

train() {
  serve <<'END'
EVAL "for i = 1, 20000 do redis.call('ZINCRBY', 'scores', i % 7, i % 999) redis.call('HSET', 'h' .. i % 50, i, i * i) end" 0
ZRANGE scores 0 9 REV WITHSCORES
END
}

beyond() {
  serve <<'END'
XADD stream 1-1 word one
XRANGE stream - +
PFADD seen a b c d
PFCOUNT seen
GEOADD places 13.36 38.11 here 15.08 37.50 there
GEODIST places here there
SORT scores LIMIT 5 5 DESC
EVAL "return cjson.encode({pcall(error, 'thrown'), collectgarbage(), redis.pcall('INCR', 'scores')})" 0
EVAL "if then" 0
UNLINK h1 h2
DEBUG RELOAD
DEBUG DIGEST
BGREWRITEAOF
END
}
