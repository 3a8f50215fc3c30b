// Adding profiles up, and changing their layout.
#include "binding/binding.h"

#include "transform/layout.h"
#include "transform/provenance.h"

// profile:merge(other, weight, {mix_units}) -> true | nil, message
static int l_merge(lua_State *L) {
  lua_Integer weight = luaL_optinteger(L, 3, 1);
  luaL_argcheck(L, weight >= 1, 3, "a weight is 1 or more");
  check_options(L, 4, (const char *const[]){"mix_units", NULL});
  bool mixes_units = option_flag(L, 4, "mix_units", false);
  Profile *profile = check_editable_profile(L, 1), *other = check_whole_profile(L, 2);
  Error error;
  if (!merge_is_possible(profile, other, mixes_units, &error))
    return push_failure(L, &error);
  if (!mixes_units)
    provenance_note_unknown_units(profile, other);
  Profile *twin = other == profile ? profile_clone(profile) : NULL;
  check_memory(L, twin || other != profile);
  check_memory(L, twin || (profile_collect_notes(other) && notes_copy(&profile->account.notes, &other->account.notes)));
  bool ok = merge_profiles(profile, twin ? twin : other, (uint64_t)weight, &error);
  profile_free(twin);
  check_edit(L, 1, ok);
  lua_pushboolean(L, true);
  return 1;
}

// core.merge_traits(profile) -> has_records, tells_unit. Unlike `info`, it reads no samples.
static int l_merge_traits(lua_State *L) {
  const Profile *profile = check_profile(L, 1);
  lua_pushboolean(L, !profile_is_empty(profile));
  lua_pushboolean(L, profile->provenance.source != COUNTS_UNKNOWN);
  return 2;
}

static int return_profile(lua_State *L, bool ok) {
  check_edit(L, 1, ok);
  lua_settop(L, 1);
  return 1;
}

static int l_nest(lua_State *L) {
  check_options(L, 2, (const char *const[]){"copy_to_bases", NULL});
  bool copy_to_bases = option_flag(L, 2, "copy_to_bases", false);
  return return_profile(L, layout_nest(check_editable_profile(L, 1), copy_to_bases));
}

static int l_unnest(lua_State *L) { return return_profile(L, layout_unnest(check_editable_profile(L, 1))); }

static int l_flatten(lua_State *L) { return return_profile(L, layout_flatten(check_editable_profile(L, 1))); }

void bind_profile_merge(lua_State *L) {
  add_methods(L, PROFILE_TYPE,
              (const luaL_Reg[]){
                  {"merge", l_merge},
                  {"nest", l_nest},
                  {"unnest", l_unnest},
                  {"flatten", l_flatten},
                  {NULL, NULL},
              });
  lua_pushcfunction(L, l_merge_traits);
  lua_setfield(L, -2, "merge_traits");
}
