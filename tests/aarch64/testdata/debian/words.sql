CREATE TABLE word(id INTEGER PRIMARY KEY, text TEXT, weight REAL, facts TEXT);
CREATE INDEX word_text ON word(text);
WITH RECURSIVE n(i, x) AS (VALUES (1, 7) UNION ALL SELECT i + 1, x * 48271 % 2147483647 FROM n WHERE i < 2000)
INSERT INTO word SELECT i, printf('%s%x', char(97 + x % 26), x % 13), x % 1000 / 8.0,
  json_object('day', date('2020-01-01', x % 900 || ' days')) FROM n;
CREATE VIEW ranked AS SELECT text, count(*) AS uses, rank() OVER (ORDER BY sum(weight) DESC) AS place,
  max(facts ->> 'day') AS last FROM word GROUP BY text ORDER BY place, text;
BEGIN;
DELETE FROM word WHERE id % 3 = 0;
ROLLBACK;
UPDATE word SET weight = weight * 2 WHERE text LIKE 'a%';
SELECT count(*), total(a.weight - b.weight) FROM word a JOIN word b USING (text) WHERE a.id < b.id;
SELECT * FROM ranked LIMIT 10;
