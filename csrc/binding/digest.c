// Digests, by which a sweep knows equal profiles.
#include <sha2.h>

#include "binding/binding.h"

// core.digest(bytes) -> SHA-256 in hexadecimal
static int l_digest(lua_State *L) {
  size_t length = 0;
  const char *bytes = luaL_checklstring(L, 1, &length);
  char digest[SHA256_DIGEST_STRING_LENGTH];
  lua_pushstring(L, SHA256Data((const uint8_t *)bytes, length, digest));
  return 1;
}

void bind_digest(lua_State *L) {
  lua_pushcfunction(L, l_digest);
  lua_setfield(L, -2, "digest");
}
