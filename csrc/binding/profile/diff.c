// The Lua method that compares two profiles. csrc/query/diff.c does the work, and this file converts its result.
// lua/preinline/meta/query.lua describes that for users.
#include "query/diff.h"

#include "binding/common/handles.h"
#include "binding/common/parts.h"
#include "binding/common/records.h"

// The names of the bits in a diff's two masks, lowest bit first. One mask says which parts of a record differ, and the
// other which settings of the whole profile do.
static const char *const IN_RECORD[] = {"lines", "targets", "vtables", "total", "head", "checksum", "attributes"};
static const char *const IN_SETTINGS[] = {"thresholds", "working_set", "symbols", "summary"};

// Gives the sink a list of the names of the bits that are set in `mask`.
static void sink_bit_names(RecordSink *sink, const char *key, const char *const *names, unsigned mask) {
  sink_open(sink, key, '[');
  for (size_t bit = 0; mask >> bit; bit++)
    if (mask >> bit & 1)
      sink_text(sink, NULL, span_of(names[bit]));
  sink_close(sink, ']');
}

// Gives the change at index 1 its `context`, from the node in the upvalue, and makes it a plain table.
static void fill_in_context(lua_State *L) {
  NodeRef node = check_node(L, lua_upvalueindex(1));
  push_context(L, node.profile, node.id, WHOLE);
  lua_pushnil(L);
  lua_setmetatable(L, 1);
  lua_setfield(L, 1, "context");
}

// __index of a change whose context is not yet printed.
static int l_index_change(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  fill_in_context(L);
  lua_settop(L, 2);
  lua_rawget(L, 1);
  return 1;
}

// Lua's `next`, which a script may have replaced.
static int l_next(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 2);
  return lua_next(L, 1) ? 2 : 0;
}

// __pairs of a change whose context is not yet printed.
static int l_pairs_of_change(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  fill_in_context(L);
  lua_pushcfunction(L, l_next);
  lua_pushvalue(L, 1);
  return 2;
}

// The source of one of a diff's two lists. Its user value is a profile that has the contexts of both sides.
typedef struct {
  bool is_brief;
  ContextChange changes[];
} ChangeList;

// A very deep context is shortened if the list `is_brief`. Otherwise a table gets it when it is first read: all those
// of a chain of 10,000 frames would take half a gigabyte.
static void sink_context(RecordSink *sink, int source, const ContextChange *change, bool is_brief) {
  lua_State *L = sink->L;
  lua_getiuservalue(L, source, 1);
  int contexts_index = lua_gettop(L);
  if (is_brief || sink->json || change->depth <= ELIDED_IN_DIFF.max_frames) {
    push_context(L, check_profile(L, contexts_index), change->id, is_brief ? ELIDED_IN_DIFF : WHOLE);
    lua_replace(L, contexts_index);
    sink_value(sink, "context");
    return;
  }
  lua_createtable(L, 0, 2);
  push_node(L, contexts_index, change->id);
  luaL_setfuncs(L, (const luaL_Reg[]){{"__index", l_index_change}, {"__pairs", l_pairs_of_change}, {NULL, NULL}}, 1);
  lua_replace(L, contexts_index);
  lua_setmetatable(L, -2);
}

static void sink_flag(RecordSink *sink, const char *key, bool flag) {
  lua_pushboolean(sink->L, flag);
  sink_value(sink, key);
}

// Index 0 of each pair in a change is the first profile, `a`.
static void describe_change(RecordSink *sink, int source, size_t index) {
  const ChangeList *list = lua_touserdata(sink->L, source);
  const ContextChange *change = &list->changes[index];
  sink_context(sink, source, change, list->is_brief);
  sink_bit_names(sink, "differences", IN_RECORD, change->differences);
  sink_flag(sink, "marked_a", change->marked[0]);
  sink_flag(sink, "marked_b", change->marked[1]);
  sink_count(sink, "samples_a", change->samples[0]);
  sink_count(sink, "samples_b", change->samples[1]);
  sink_text(sink, "status", span_of(!change->present[0] ? "added" : !change->present[1] ? "removed" : "changed"));
  sink_count(sink, "weight", change->weight);
}

// The options of `profile:diff`, and where the contexts of its changes are.
typedef struct {
  uint64_t limit;
  bool is_brief, is_lazy;
  int contexts_index;
} ChangeListing;

// Sets a field to the list of the first changes.
static void set_changes(lua_State *L, const char *key, const ContextChanges *changes, const ChangeListing *listing) {
  int result = lua_gettop(L);
  size_t count = count_min(changes->count, listing->limit);
  ChangeList *list = lua_newuserdatauv(L, sizeof *list + count * sizeof *list->changes, 1);
  list->is_brief = listing->is_brief;
  for (size_t i = 0; i < count; i++)
    list->changes[i] = changes->items[i];
  lua_pushvalue(L, listing->contexts_index);
  lua_setiuservalue(L, -2, 1);
  push_records(L, lua_gettop(L), count, describe_change);
  if (!listing->is_lazy) {
    lua_newtable(L);
    for (lua_Integer position = 1; position <= (lua_Integer)count; position++) {
      lua_geti(L, -2, position);
      lua_rawseti(L, -2, position);
    }
  }
  lua_setfield(L, result, key);
  lua_settop(L, result);
}

// Sets the field `summary` to the list of the figures in which the two stored summaries differ.
static void set_summary_changes(lua_State *L, const SettingsDiff *settings) {
  lua_newtable(L);
  for (size_t i = 0; i < settings->figures.count; i++) {
    const FigureChange *change = &settings->figures.items[i];
    lua_createtable(L, 0, 4);
    set_text(L, "figure", change->name);
    if (change->at_cutoff)
      set_count(L, "cutoff", change->cutoff);
    for (int side = 0; side < 2; side++)
      if (change->present[side])
        set_count(L, side ? "b" : "a", change->values[side]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "summary");
}

static void destroy_diff(void *diff) { diff_free(diff); }

// profile:diff(other, {limit, brief, lazy}?) -> table of differences
static int l_diff(lua_State *L) {
  lua_settop(L, 3);
  check_options(L, 3, (const char *const[]){"limit", "brief", "lazy", NULL});
  ChangeListing listing = {.limit = option_count(L, 3, "limit", UINT64_MAX)};
  listing.is_brief = option_flag(L, 3, "brief", false);
  listing.is_lazy = option_flag(L, 3, "lazy", false);
  ProfileDiff *diff = push_temporary(L, sizeof *diff, destroy_diff);
  ProfileBox *contexts = push_profile_box(L);
  listing.contexts_index = lua_gettop(L);
  Profile *first = check_valid_profile(L, 1), *second = check_valid_profile(L, 2);
  bool ok = diff_profiles(first, second, diff);
  check_growth(L, diff->contexts, ok);
  // The trie of contexts must outlive the diff, so Lua takes it over.
  contexts->profile = diff->contexts;
  diff->contexts = NULL;
  report_profile_memory(L, contexts->profile);
  lua_newtable(L);
  set_number(L, "similarity", diff->similarity);
  set_flag(L, "identical", !diff->changes.count);
  sink_bit_names(&(RecordSink){.L = L}, "settings", IN_SETTINGS, diff->settings.differences);
  set_summary_changes(L, &diff->settings);
  set_flag(L, "nested", diff->nested_one);
  set_count(L, "same", diff->same);
  set_count(L, "changed", diff->changed);
  set_count(L, "removed", diff->only_in[0]);
  set_count(L, "added", diff->only_in[1]);
  set_count(L, "samples_a", diff->samples[0]);
  set_count(L, "samples_b", diff->samples[1]);
  set_count(L, "marks_a", diff->marked[0]);
  set_count(L, "marks_b", diff->marked[1]);
  set_count(L, "decisions_changed", diff->decisions.count);
  set_changes(L, "contexts", &diff->changes, &listing);
  set_changes(L, "decisions", &diff->decisions, &listing);
  return 1;
}

void bind_diff(lua_State *L) { add_methods(L, PROFILE_TYPE, (const luaL_Reg[]){{"diff", l_diff}, {NULL, NULL}}); }
