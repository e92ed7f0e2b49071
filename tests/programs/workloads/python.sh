# CPython as Debian builds it: fixed addresses, and optimized by profile and at link time.
# toolchain: gcc
# debian: python3.11
# files: /usr/bin/python3.11
# moves: 75%
# ci: yes

train() {
  SCALE=0.03 "$TESTS/corpus/run-workload" python train /usr/bin/python3.11
}

beyond() {
  SCALE=0.03 "$TESTS/corpus/run-workload" python eval /usr/bin/python3.11
  python3.11 - <<'END'
import concurrent.futures, ctypes, gc, signal
with concurrent.futures.ThreadPoolExecutor(3) as pool:
    for job in [pool.submit(eval, text, {}) for text in ("sum(range(10**5))", "1 / 0", "if then", "(f := lambda: f())()")]:
        print(type(job.exception()).__name__ if job.exception() else job.result())
signal.signal(signal.SIGUSR1, lambda *_: print("signalled"))
signal.raise_signal(signal.SIGUSR1)
print(ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(lambda n: n + 1)(41), gc.collect() >= 0)
END
}
