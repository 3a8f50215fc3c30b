// What scripts for llvm-profdata ask for: its listings.
#include "binding/profdata.h"

#include "binding/output.h"
#include "listing/listing.h"

// core.write_listing(profile, path, options?) -> true | nil, message
static int l_write_listing(lua_State *L) {
  const char *path = check_text(L, 2);
  lua_settop(L, 3);
  check_options(L, 3, (const char *const[]){"json", "name", "md5", "symbols", "summary", "hot", "limit", NULL});
  ListingOptions options = {.json = option_flag(L, 3, "json", false)};
  options.md5 = option_flag(L, 3, "md5", false);
  options.symbols = option_flag(L, 3, "symbols", false);
  options.summary = option_flag(L, 3, "summary", false);
  options.hot = option_flag(L, 3, "hot", false);
  options.hot_limit = option_count(L, 3, "limit", 0);
  options.function = option_text(L, 3, "name");
  luaL_argcheck(L, !options.json || !options.function, 3, "'json' lists all functions, so it takes no 'name'");
  options.progress = current_progress(L);
  Profile *profile = check_whole_profile(L, 1);
  Error error;
  Output output = {0};
  bool ok = open_in_order(&output, path, &error) && listing_write(profile, &output, &options, &error) &&
            output_commit(&output, &error);
  output_close(&output);
  return push_outcome(L, ok, &error);
}

// core.describe_sections(bytes) -> text | nil
static int l_describe_sections(lua_State *L) {
  size_t size;
  const char *bytes = luaL_checklstring(L, 1, &size);
  Output *output = push_memory_output(L);
  bool found = listing_write_sections((const uint8_t *)bytes, size, output);
  check_memory(L, !output->failure);
  if (found)
    lua_pushlstring(L, (const char *)output->buffer.items, output->buffer.count);
  else
    luaL_pushfail(L);
  return 1;
}

void bind_profdata(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {
      {"write_listing", l_write_listing},
      {"describe_sections", l_describe_sections},
      {NULL, NULL},
  };
  luaL_setfuncs(L, FUNCTIONS, 0);
}
