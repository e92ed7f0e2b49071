# HotSpot, which compiles the workload's source, interprets it, and compiles it again to machine code.
# toolchain: gcc (C++), HotSpot's compilers
# debian: openjdk-17-jdk-headless
# files: /usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so /usr/lib/jvm/java-17-openjdk-amd64/lib/libjava.so

jdk=/usr/lib/jvm/java-17-openjdk-amd64/bin

prepare() {
  cat >Work.java <<'END'
import java.util.*;
import java.util.concurrent.*;
import java.util.stream.*;

public class Work {
  static int deep(int n) { return deep(n + 1) + 1; }
  static int length(String s) { return s.length(); }
  static long churn(int seed) {
    var map = new TreeMap<String, int[]>();
    for (int i = 0; i < 60000; i++) map.put(Integer.toHexString(i * seed % 5003), new int[i % 200]);
    return map.values().stream().mapToLong(a -> a.length).sum();
  }
  public static void main(String[] args) throws Exception {
    System.out.println(churn(7));
    if (args.length == 0) return;
    var pool = Executors.newFixedThreadPool(3);
    for (var sum : IntStream.range(1, 4).mapToObj(i -> pool.submit(() -> churn(i))).toList()) System.out.println(sum.get());
    pool.shutdown();
    System.gc();
    int caught = 0;
    for (int i = 0; i < 200000; i++)
      try { caught += length(i % 50000 == 49999 ? null : "") / (i % 70000); } catch (RuntimeException e) { caught++; }
    try { deep(0); } catch (StackOverflowError e) { System.out.println("overflow after " + caught); }
    System.out.println(Work.class.getDeclaredMethod("length", String.class).invoke(null, "reflected"));
  }
}
END
  $jdk/javac Work.java
}

train() {
  $jdk/java -XX:+UseSerialGC -Xmx32m -cp "$PREFIX" Work
}

beyond() {
  for collector in G1 Parallel Z; do $jdk/java -XX:+Use${collector}GC -Xmx128m -cp "$PREFIX" Work all; done
  $jdk/java -Xshare:off "$PREFIX/Work.java"
}
