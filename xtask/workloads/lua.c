/* Lua: runs the programs in lua.lua, each of which prints a checksum. */
#include "workload.h"
#include "lauxlib.h"
#include "lualib.h"

static const char script[] = {
#embed "lua.lua"
};

static int lua_checksum(lua_State *lua) {
    size_t size;
    const char *text = luaL_checklstring(lua, 1, &size);
    lua_pushinteger(lua, (lua_Integer)checksum(0, text, size));
    return 1;
}

int main(int argc, char **argv) {
    size_t percent = percent_argument(argc, argv);
    lua_State *lua = luaL_newstate();
    REQUIRE(lua != NULL);
    luaL_openlibs(lua);
    lua_register(lua, "checksum", lua_checksum);
    REQUIRE(luaL_loadbuffer(lua, script, sizeof script, "=workload") == LUA_OK);
    Sample prose = make_sample(0, 6000 * percent);
    lua_pushinteger(lua, (lua_Integer)percent);
    lua_pushlstring(lua, prose.data, prose.size);
    if (lua_pcall(lua, 2, 0, 0) != LUA_OK) {
        fprintf(stderr, "lua: %s\n", lua_tostring(lua, -1));
        return 1;
    }
    lua_close(lua);
    return 0;
}
