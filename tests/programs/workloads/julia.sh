# Julia's runtime, and its system image: compiled Julia code that is found through tables, in variants for several processors.
# toolchain: Julia, gcc (C, C++)
# conda: julia
# files: $PREFIX/lib/julia/sys.so $PREFIX/lib/julia/libjulia-internal.so

train() {
  julia -e 'words = split(read(ARGS[1], String)); count = Dict{String, Int}()
    for word in words count[lowercase(word)] = get(count, lowercase(word), 0) + 1 end
    println(sort(collect(count), by = reverse)[end - 5:end])' "$TEXT"
}

beyond() {
  julia --threads 2 -e 'println(fetch.([Threads.@spawn sum(length(string(i * n)) for i in 1:200000) for n in 1:3]))
    GC.gc()
    deep(n) = deep(n + 1) + 1
    for text in ["1 ÷ 0", "[1][2]", "missing_name()", "deep(0)", "if then"]
      try eval(Meta.parse(text)) catch e println(typeof(e)) end
    end'
}
