# PyPy: generated C with a moving collector and a tracing compiler.
# toolchain: RPython
# debian: pypy3
# files: $LIB/libpypy3*-c.so

train() {
  pypy3 -B - "$TEXT" <<'END'
import collections, re, sys
text = open(sys.argv[1]).read()
print(collections.Counter(word.lower() for _ in range(30) for word in re.findall(r"\w+", text)).most_common(9))
END
}

beyond() {
  pypy3 -B - <<'END'
import concurrent.futures, gc, greenlet, json, pickle
def churn(n):
    return sum(len(str([i] * (i % n))) for i in range(50000))
with concurrent.futures.ThreadPoolExecutor(3) as pool:
    for job in [pool.submit(eval, text, globals()) for text in ("churn(5)", "churn(9)", "churn(0)", "if then", "(f := lambda: f())()")]:
        print(type(job.exception()).__name__ if job.exception() else job.result())
gc.collect()
other = greenlet.greenlet(lambda n: other.parent.switch(n + 1) * 2)
print(other.switch(1), other.switch(21), json.dumps(pickle.loads(pickle.dumps({"big": 7 ** 80}))))
END
}
