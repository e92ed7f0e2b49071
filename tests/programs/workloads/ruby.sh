# Ruby, with threaded code, fibers that switch stacks, and a compacting collector.
# toolchain: gcc
# debian: ruby3.1
# files: $LIB/libruby-3.1.so.3.1

train() {
  ruby3.1 -e 'p (File.read(ARGV[0]) * 20).scan(/\w+/).map(&:downcase).tally.max_by(9) { |word, n| [n, word] }' "$TEXT"
}

beyond() {
  ruby3.1 --yjit - <<'END'
def fibonacci(n) = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)
def deep = deep + 1
p (25..27).map { |n| Thread.new { fibonacci(n) } }.map(&:value)
squares = Enumerator.new { |out| (1..).each { out << _1**20 } }
p Array.new(5000) { squares.next }.sum, Marshal.load(Marshal.dump({a: 1r / 3}))
GC.compact
["1 / 0", "nil.missing", "if then", "deep", "throw :up"].each { |text| begin; eval text; rescue Exception => e; p e.class; end }
END
}
