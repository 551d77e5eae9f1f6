/* Training for Lua: runs lua.lua on a file of source text. */
#include "data.h"
#include "lauxlib.h"
#include "lualib.h"

static const char script[] = {
#embed "lua.lua"
};

int main(void) {
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    REQUIRE(luaL_loadbuffer(lua, script, sizeof script, "=training") == LUA_OK);
    Sample source = make_file(0, 120000);
    lua_pushlstring(lua, source.data, source.size);
    if (lua_pcall(lua, 1, 0, 0) != LUA_OK) {
        fprintf(stderr, "lua: %s\n", lua_tostring(lua, -1));
        return 1;
    }
    lua_close(lua);
    return 0;
}
