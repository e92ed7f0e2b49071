"""extensions.py SEED ROUNDS: work that lies mostly in Python's C extensions and their libraries; prints a checksum."""
import decimal, hashlib, json, random, sqlite3, sys, zlib

R = random.Random(sys.argv[1])
WORDS = ["".join(R.choices("etaoinshrdlucm", k=R.randint(3, 9))) for _ in range(300)]
digest = hashlib.sha256()
db = sqlite3.connect(":memory:")
db.execute("create table sale (id integer primary key, item text, cents integer, detail text)")
db.execute("create index by_item on sale (item)")
for _ in range(int(sys.argv[2])):
    for _ in range(20):
        detail = json.dumps({"tags": R.choices(WORDS, k=3), "rate": str(decimal.Decimal(R.randrange(1, 999)) / 7)})
        db.execute("insert into sale (item, cents, detail) values (?, ?, ?)", (R.choice(WORDS), R.randrange(10000), detail))
    query = f"select item, sum(cents), max(detail) from sale where item like '{R.choice(WORDS)[:2]}%' group by 1 order by 2 limit {R.randint(3, 9)}"
    for item, cents, detail in db.execute(query):
        total = (decimal.Decimal(json.loads(detail)["rate"]) * cents).quantize(decimal.Decimal("0.01"))
        digest.update(zlib.compress(f"{item} {total}".encode()))
    db.execute("delete from sale where id < (select max(id) from sale) - 200")
    db.commit()
print(digest.hexdigest())
