# Mono, under its C# compiler and what that compiles. Signals in compiled code become exceptions.
# toolchain: gcc, Mono's JIT
# debian: mono-runtime mono-mcs
# files: /usr/bin/mono-sgen

train() {
  cat >work.cs <<'END'
using System;
using System.Linq;
using System.Linq.Expressions;
using System.Threading.Tasks;

class Work {
  static int Churn(int seed) => Enumerable.Range(0, 50000).GroupBy(i => (i * seed % 5003).ToString()).Sum(g => g.Last() % 7);
  static void Main(string[] args) {
    Console.WriteLine(string.Join(" ", Task.WhenAll(new[] {3, 5, 7}.Select(n => Task.Run(() => Churn(n)))).Result));
    GC.Collect();
    Expression<Func<int, int>> divide = n => 1 / n;
    foreach (var fault in new Action[] {() => divide.Compile()(0), () => args.FirstOrDefault().Trim(), () => int.Parse("x")})
      try { fault(); } catch (Exception e) { Console.WriteLine(e.GetType()); }
  }
}
END
  mcs work.cs
}

beyond() {
  mono work.exe
  mono --interpreter work.exe
}
