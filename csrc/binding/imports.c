// core.loader, behind preinline.imports. The model owns a copy of the profile, so no callback can disturb it.
#include <inttypes.h>

#include "binding/binding.h"
#include "imports/loader.h"

#define LOADER_TYPE "preinline.Loader"

static const char *const EVENT_KINDS[] = {"inlined", "not_inlined", "promoted", "ignored_marks", "imports"};
static const char *const CAUSES[] = {NULL, "mark", "hot", "cold", "target", "told", "indirect", "recursive", "alias"};
static const char *const QUESTION_KINDS[] = {"inline", "import", "target"};

enum { HOTNESS_ARGUMENT = 2 };

typedef struct {
  Loader loader;
  bool started, raised;
} LoaderBox;

// Every method needs a loader that is open and has not run: a run keeps pointers into it.
static Loader *check_fresh_loader(lua_State *L) {
  LoaderBox *box = luaL_checkudata(L, 1, LOADER_TYPE);
  luaL_argcheck(L, box->loader.profile && !box->started, 1, "the loader was already used");
  return &box->loader;
}

static int l_close(lua_State *L) {
  loader_free(&((LoaderBox *)luaL_checkudata(L, 1, LOADER_TYPE))->loader);
  return 0;
}

// core.loader(profile) -> loader, keeps_unique_names
static int l_loader(lua_State *L) {
  LoaderBox *box = lua_newuserdatauv(L, sizeof *box, 0);
  *box = (LoaderBox){0};
  luaL_setmetatable(L, LOADER_TYPE);
  check_memory(L, loader_open(&box->loader, check_whole_profile(L, 1)));
  lua_pushboolean(L, box->loader.unique_names);
  return 2;
}

// loader:add(role, name)
static int l_add(lua_State *L) {
  static const char *const roles[] = {"declared", "defined", "inline", "noinline", "structor", NULL};
  static const uint8_t bits[] = {ROLE_DECLARED, ROLE_DEFINED, ROLE_INLINE, ROLE_NOINLINE, ROLE_STRUCTOR};
  uint8_t role = bits[luaL_checkoption(L, 2, NULL, roles)];
  size_t length;
  const char *name = check_name(L, 3, &length);
  check_memory(L, loader_add_role(check_fresh_loader(L), name, length, role));
  return 0;
}

static NameId check_interned(lua_State *L, int index) {
  size_t length;
  const char *name = check_name(L, index, &length);
  NameId id = names_intern(&check_fresh_loader(L)->profile->names, name, length);
  check_memory(L, id != NO_NAME);
  return id;
}

// loader:route(caller?, callee, route)
static int l_route(lua_State *L) {
  static const char *const routes[] = {[ROUTE_DIRECT] = "direct", [ROUTE_ALIAS] = "alias", [ROUTE_TWIN] = "twin", NULL};
  CalleeRoute route = (CalleeRoute)luaL_checkoption(L, 4, NULL, routes);
  NameId caller = lua_isnil(L, 2) ? NO_NAME : check_interned(L, 2), callee = check_interned(L, 3);
  check_memory(L, loader_add_route(check_fresh_loader(L), caller, callee, route));
  return 0;
}

static void set_name(lua_State *L, const char *key, const Loader *loader, NameId name) {
  push_name(L, loader->profile, name);
  lua_setfield(L, -2, key);
}

static void set_guid(lua_State *L, uint64_t guid) {
  char digits[sizeof "18446744073709551615"];
  (void)snprintf(digits, sizeof digits, "%" PRIu64, guid);
  set_text(L, "guid", digits);
}

// Runs protected, with the hotness function, the loader and the question as its arguments.
static int call_hotness(lua_State *L) {
  const Loader *loader = lua_touserdata(L, 2);
  const HotnessQuestion *question = lua_touserdata(L, 3);
  lua_settop(L, 1);
  lua_createtable(L, 0, 10);
  set_text(L, "kind", QUESTION_KINDS[question->kind]);
  set_name(L, "root", loader, question->function);
  set_name(L, "name", loader, question->name);
  set_text(L, "context", question->context);
  set_count(L, "count", question->count);
  set_count(L, "entry", question->entry);
  set_count(L, "total", question->total);
  set_count(L, "threshold", question->threshold);
  set_flag(L, "inclusive", question->inclusive);
  set_flag(L, "marked", question->marked);
  lua_call(L, 1, 1);
  return 1;
}

// Nothing outside the protected call allocates, so no error can jump through the core. An error stays on the stack.
static bool ask_lua(Loader *loader, const HotnessQuestion *question, bool *hot) {
  lua_State *L = loader->asker;
  lua_pushcfunction(L, call_hotness);
  lua_pushvalue(L, HOTNESS_ARGUMENT);
  lua_pushlightuserdata(L, loader);
  lua_pushlightuserdata(L, (void *)question);
  if (lua_pcall(L, 3, 1, 0) != LUA_OK) {
    ((LoaderBox *)loader)->raised = true;
    return false;
  }
  *hot = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return true;
}

static void push_event(lua_State *L, const Loader *loader, const LoaderEvent *event) {
  lua_createtable(L, 0, 12);
  set_text(L, "kind", EVENT_KINDS[event->kind]);
  if (event->cause)
    set_text(L, "cause", CAUSES[event->cause]);
  set_name(L, "function", loader, event->function);
  set_name(L, "name", loader, event->name);
  set_guid(L, names_get(&loader->profile->names, event->name)->guid);
  if (event->condition)
    set_name(L, "condition", loader, event->condition);
  set_text(L, "context", loader->contexts.items + event->context);
  set_count(L, "count", event->count);
  set_flag(L, "marked", event->marked);
  set_flag(L, "synthetic", event->synthetic);
}

static void push_outcome(lua_State *L, const Loader *loader) {
  lua_newtable(L);
  set_text(L, "layout", loader->profile->layout == LAYOUT_CONTEXTS ? "contexts" : "nested");
  set_flag(L, "prioritized", loader_is_prioritized(loader));
  set_flag(L, "use_marks", loader->use_marks);
  set_count(L, "hot_threshold", loader->hot);
  set_count(L, "profiled", loader->profiled);
  lua_newtable(L);
  for (size_t i = 0; i < loader->events.count; i++) {
    push_event(L, loader, &loader->events.items[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "events");
}

// loader:run(hotness, options) -> outcome | nil, what hotness raised
static int l_run(lua_State *L) {
  static const char *const known[] = {"use_marks", "hot_threshold", NULL};
  Loader *loader = check_fresh_loader(L);
  luaL_checktype(L, HOTNESS_ARGUMENT, LUA_TFUNCTION);
  check_options(L, 3, known);
  loader->use_marks = option_flag(L, 3, "use_marks", loader->use_marks);
  loader->hot = option_count(L, 3, "hot_threshold", loader->hot);
  LoaderBox *box = (LoaderBox *)check_fresh_loader(L);
  box->started = true;
  loader->ask = ask_lua;
  loader->asker = L;

  bool ok = loader_run(loader);
  if (box->raised) {
    luaL_pushfail(L);
    lua_insert(L, -2);
    return 2;
  }
  check_memory(L, ok);
  push_outcome(L, loader);
  return 1;
}

void bind_loader(lua_State *L) {
  static const luaL_Reg methods[] = {{"add", l_add},    {"route", l_route},   {"run", l_run},
                                     {"__gc", l_close}, {"__close", l_close}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"loader", l_loader}, {NULL, NULL}};
  add_methods(L, LOADER_TYPE, methods);
  luaL_setfuncs(L, functions, 0);
}
