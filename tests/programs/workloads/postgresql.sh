# PostgreSQL's server and its procedural language: processes that share memory, and errors by longjmp.
# toolchain: gcc
# conda: postgresql
# files: $PREFIX/bin/postgres $PREFIX/lib/plpgsql.so

prepare() {
  rm -rf cluster
  "${unprivileged[@]}" initdb --no-sync --auth=trust --username=test cluster
}

# serve runs the SQL of its standard input in a server of its own.
serve() {
  [ -d cluster ] || cp -a "$PREFIX/cluster" .
  "${unprivileged[@]}" postgres -D cluster -k "$PWD" -c listen_addresses= -c fsync=off 2>server.log &
  await pg_isready --host "$PWD"
  psql --host "$PWD" --username test --dbname postgres --set ON_ERROR_STOP=1
  kill -INT $!
  wait $!
}

train() {
  serve <<'END'
CREATE TABLE word AS SELECT i AS id, md5((i % 997)::text) AS text, i / 7.0 AS weight FROM generate_series(1, 50000) i;
CREATE INDEX ON word (text);
SELECT text, count(*), sum(weight) FROM word GROUP BY text ORDER BY 3 DESC LIMIT 5;
DO $$ BEGIN FOR i IN 1..2000 LOOP UPDATE word SET weight = weight + i WHERE text = md5(i::text) AND id < 999; END LOOP; END $$;
END
}

beyond() {
  serve <<'END'
DELETE FROM word WHERE id % 3 = 0;
VACUUM ANALYZE word;
SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
SELECT count(*), max(a.weight - b.weight) FROM word a JOIN word b ON a.id = b.id + 1 WHERE a.text ~ '^[a-c].*\d$';
SELECT jsonb_agg(w) FROM (SELECT id, rank() OVER (ORDER BY text), date '2020-01-01' + id AS day FROM word ORDER BY id LIMIT 4) w;
CREATE FUNCTION attempt(query text) RETURNS text LANGUAGE plpgsql AS
  $$ BEGIN EXECUTE query; RETURN 'fine'; EXCEPTION WHEN OTHERS THEN RETURN SQLERRM; END $$;
SELECT attempt(query) FROM unnest(ARRAY['SELECT 1', 'SELECT 1 / 0', 'SELECT FROM missing', 'if then']) query;
SELECT to_tsvector('english', 'The programs were running faster');
END
}
