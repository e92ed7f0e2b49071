// mariadb DATADIR SCRIPT ROUNDS: runs SQL in the embedded server, which opens no socket, and prints
// a row count and a checksum. SCRIPT has a statement on each line. Those before its empty line run once,
// and the others ROUNDS times. Each ? becomes a repeatable random integer from 1 to 500.
#define _GNU_SOURCE
#include <mysql.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t state = 1, sum, rows;

static void execute(MYSQL *db, const char *line, const char *end) {
  char sql[3 * (end - line) + 1], *out = sql;
  for (; line < end; line++) {
    if (*line != '?') {
      *out++ = *line;
      continue;
    }
    state = state * 6364136223846793005u + 1442695040888963407u;
    out += sprintf(out, "%d", (int)((state >> 33) % 500 + 1));
  }
  *out = 0;
  if (mysql_query(db, sql)) fprintf(stderr, "mariadb: %s: %s\n", sql, mysql_error(db)), exit(1);
  MYSQL_RES *result = mysql_store_result(db);
  if (!result) return;
  for (MYSQL_ROW row; (row = mysql_fetch_row(result)); rows++)
    for (unsigned i = 0; i < mysql_num_fields(result); i++)
      for (const char *p = row[i] ? row[i] : "NULL"; *p; p++) sum = sum * 1000003 + (unsigned char)*p;
  mysql_free_result(result);
}

// Runs the lines up to an empty one, and returns what follows that.
static const char *paragraph(MYSQL *db, const char *line) {
  for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
    if (end == line) return end + 1;
    if (strncmp(line, "--", 2)) execute(db, line, end);
  }
  return line;
}

static char *script;
static int rounds;

// On the main thread, each statement would read /proc/self/maps to find the end of its stack.
static void *session(void *unused) {
  mysql_thread_init();
  MYSQL *db = mysql_init(NULL);
  mysql_options(db, MYSQL_OPT_USE_EMBEDDED_CONNECTION, NULL);
  if (!mysql_real_connect(db, NULL, NULL, NULL, NULL, 0, NULL, 0)) fprintf(stderr, "mariadb: %s\n", mysql_error(db)), exit(1);
  const char *round = paragraph(db, script);
  for (int r = 0; r < rounds; r++) paragraph(db, round);
  mysql_close(db);
  mysql_thread_end();
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 4) return fputs("usage: mariadb DATADIR SCRIPT ROUNDS\n", stderr), 2;
  FILE *f = fopen(argv[2], "r");
  size_t cap = 0;
  if (!f || getdelim(&script, &cap, 0, f) < 0) return perror(argv[2]), 1;
  rounds = atoi(argv[3]);
  char *options[] = {"mariadb", "--no-defaults", "--datadir", argv[1], "--tmpdir", argv[1], "--skip-grant-tables", "--loose-skip-innodb",
                     "--default-storage-engine=MEMORY", "--skip-sync-frm", "--aria-pagecache-buffer-size=1M", "--key-buffer-size=1M"};
  if (mysql_library_init(sizeof options / sizeof *options, options, NULL)) return fputs("mariadb: the server did not start\n", stderr), 1;
  pthread_t thread;
  if (pthread_create(&thread, NULL, session, NULL) || pthread_join(thread, NULL)) return fputs("mariadb: no thread\n", stderr), 1;
  printf("%lu %016lx\n", rows, sum);
  mysql_library_end();
}
