# LuaJIT, whose interpreter is assembly that is entered by base and offset, and whose errors unwind through compiled traces.
# toolchain: gcc, DynASM
# debian: luajit
# files: /usr/bin/luajit
# ci: yes

train() {
  luajit - <<'END'
local count, sum = {}, 0
for i = 1, 1500000 do
  local key = ("%x"):format(i * 7919 % 5003)
  count[key] = {i, (count[key] or {0})[1]}
end
for _, pair in pairs(count) do sum = sum + pair[1] - pair[2] % 13 end
print(sum)
END
}

beyond() {
  cat >more.lua <<'END'
local ffi = require "ffi"
ffi.cdef "void qsort(void *, size_t, size_t, int (*)(const int *, const int *));"
local numbers = ffi.new("int[2000]")
for i = 0, 1999 do numbers[i] = bit.bxor(i * 7919, 0x5555) % 10007 end
ffi.C.qsort(numbers, 2000, 4, function(a, b) return a[0] - b[0] end)
print(numbers[0], numbers[1000], 3ULL ^ 39, math.floor(math.sin(1) * 1e9))
local caught = 0
for i = 1, 20000 do
  if not pcall(function() return i % 100 == 0 and error({}) or i + (i % 777 == 0 and {} or 1) end) then caught = caught + 1 end
end
local squares = coroutine.wrap(function() for i = 1, math.huge do coroutine.yield(i * i) end end)
for _ = 1, 50000 do caught = caught + squares() % 3 end
local function deep() return 1 + deep() end
print(caught, (pcall(deep)), loadstring(string.dump(function(s) return s:gsub("%a+", string.reverse) end))("two words"))
ffi.gc(ffi.new("int[1]"), function() print "finalized" end)
collectgarbage()
END
  luajit more.lua
  luajit -joff more.lua
}
