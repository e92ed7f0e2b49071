// Runs a few queries, with no use of the clock or of chance.
#include <sqlite3.h>

int main(void) {
  sqlite3 *db;
  sqlite3_open(":memory:", &db);
  int failed = sqlite3_exec(db,
      "create table t(id integer primary key, name text, size real);"
      "with recursive n(i) as (select 1 union all select i + 1 from n where i < 3000)"
      "  insert into t select i, printf('%x-%d', i * 7919 % 3001, i % 17), i / 7.0 from n;"
      "create index by_name on t(name);"
      "update t set size = size * 2 where name like '%a%';"
      "select substr(name, 1, 2), count(*), avg(size) from t group by 1 order by 3;"
      "select count(*) from t a join t b on a.name = b.name;"
      "delete from t where id % 3 = 0;", 0, 0, 0);
  return sqlite3_close(db) || failed;
}
