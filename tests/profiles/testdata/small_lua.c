// A real interpreter, with a workload that is short enough to trace. Link it with liblua5.4.a.
//
// build: gcc -O2 bfd pie
// flags: -I/usr/include/lua5.4
#include <lauxlib.h>
#include <lualib.h>

int main(void) {
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  return luaL_dostring(lua, "local t = {} for i = 1, 50 do t[i] = i * 7919 % 1000 .. 'x' end table.sort(t) "
                            "print(table.concat(t):gsub('%d+', function(s) return s + 1 end))");
}
