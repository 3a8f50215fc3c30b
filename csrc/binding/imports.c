// The C functions behind `preinline imports`, which predicts what a ThinLTO build will import into one module because
// of a profile. core.object_symbols lists the functions of the module's object file. core.loader runs our model of
// clang's SampleProfileLoader (csrc/imports/) on those, and returns its log of what was inlined and imported. Wherever
// clang would compare a count with a hot threshold, the model asks a Lua callback. The callback might edit the profile,
// so the model works on a copy. lua/preinline/meta/imports.lua describes each function.
#include "binding/common/handles.h"
#include "binding/common/parts.h"
#include "elf/object_symbols.h"
#include "imports/loader.h"

#define LOADER_TYPE "preinline.Loader"

// The names by which Lua knows the model's enums, each in the order of its enum. A mark is the attribute by which a
// profile asks clang to inline a call. The cause "told" means that the user gave the callee's name to --inline or
// --noinline.
static const char *const EVENT_KINDS[] = {"inlined", "not_inlined", "promoted", "ignored_marks", "imports"};
static const char *const CAUSES[] = {NULL, "mark", "hot", "cold", "target", "told", "indirect", "recursive", "alias"};
static const char *const QUESTION_KINDS[] = {"inline", "import", "target"};

// The stack index of the Lua callback during loader:run.
enum { HOTNESS_ARGUMENT = 2 };

// The userdata of a loader.
typedef struct {
  Loader loader; // ask_lua casts a pointer to this field to the whole box, so it must come first.
  bool started;
  bool raised; // The Lua callback has raised an error, which is on top of the stack.
} LoaderBox;

// Pushes a list of the names in `names`, each of which ends with a NUL.
static void push_symbol_names(lua_State *L, const Text *names) {
  lua_newtable(L);
  lua_Integer count = 0;
  for (size_t at = 0; at < names->count; at += strlen(names->items + at) + 1) {
    lua_pushstring(L, names->items + at);
    lua_rawseti(L, -2, ++count);
  }
}

static void destroy_symbols(void *symbols) { object_symbols_free(symbols); }

// core.object_symbols(bytes of an ELF file) -> defined, declared | nil, message
static int l_object_symbols(lua_State *L) {
  Span file = check_bytes(L, 1);
  ObjectSymbols *symbols = push_temporary(L, sizeof *symbols, destroy_symbols);
  Error error;
  if (!object_symbols_read(file.at, span_length(file), symbols, &error))
    return return_failure(L, &error);
  push_symbol_names(L, &symbols->defined);
  push_symbol_names(L, &symbols->declared);
  return 2;
}

// Returns the loader at index 1. Raises if it is closed or if loader:run has begun, since adding names would move
// memory that the running model points to. A Lua call that allocates can run a finalizer, which might close or start
// the loader. So the methods repeat this check after such calls.
static Loader *check_fresh_loader(lua_State *L) {
  LoaderBox *box = luaL_checkudata(L, 1, LOADER_TYPE);
  luaL_argcheck(L, box->loader.profile && !box->started, 1, "the loader was already used");
  return &box->loader;
}

// loader:close()
static int l_close(lua_State *L) {
  loader_free(&((LoaderBox *)luaL_checkudata(L, 1, LOADER_TYPE))->loader);
  return 0;
}

// core.loader(profile) -> loader, keeps_unique_names
// The flag says that the profile's names have `.__uniq.` suffixes, which clang then does not strip from the module's.
static int l_loader(lua_State *L) {
  LoaderBox *box = push_object(L, LOADER_TYPE, sizeof *box, 0);
  check_memory(L, loader_open(&box->loader, check_valid_profile(L, 1)));
  lua_pushboolean(L, box->loader.unique_names);
  return 2;
}

// loader:add(role, name) Records what a function is to the module. "inline" and "noinline" come from the options of
// those names, by which the user states that clang always or never inlines the function. A "structor" is a C++
// constructor or destructor.
static int l_add(lua_State *L) {
  static const char *const ROLES[] = {"declared", "defined", "inline", "noinline", "structor", NULL};
  static const uint8_t ROLE_BITS[] = {ROLE_DECLARED, ROLE_DEFINED, ROLE_INLINE, ROLE_NOINLINE, ROLE_STRUCTOR};
  uint8_t role = ROLE_BITS[luaL_checkoption(L, 2, NULL, ROLES)];
  Span name = check_name(L, 3);
  check_memory(L, loader_add_role(check_fresh_loader(L), name.at, span_length(name), role));
  return 0;
}

// Reads a function's name, and returns its id in the loader's copy of the profile.
static NameId check_interned(lua_State *L, int index) {
  Span name = check_name(L, index);
  return intern_name(L, check_fresh_loader(L)->profile, name);
}

// loader:route(caller?, callee, route)
// Records that calls name the callee by another symbol than the profile does: an alias, or a twin, which is the other
// variant of a C++ constructor or destructor. A nil caller stands for every caller.
static int l_route(lua_State *L) {
  static const char *const ROUTES[] = {[ROUTE_DIRECT] = "direct", [ROUTE_ALIAS] = "alias", [ROUTE_TWIN] = "twin", NULL};
  CalleeRoute route = (CalleeRoute)luaL_checkoption(L, 4, NULL, ROUTES);
  NameId caller = lua_isnil(L, 2) ? NO_NAME : check_interned(L, 2), callee = check_interned(L, 3);
  check_memory(L, loader_add_route(check_fresh_loader(L), caller, callee, route));
  return 0;
}

// call_hotness(hotness, loader, question) -> the answer of `hotness`
// The last two arguments are light userdata. Building the question's table can raise, so it is done in the pcall too.
static int l_call_hotness(lua_State *L) {
  const Loader *loader = lua_touserdata(L, 2);
  const HotnessQuestion *question = lua_touserdata(L, 3);
  lua_settop(L, 1);
  lua_createtable(L, 0, 10);
  set_text(L, "kind", QUESTION_KINDS[question->kind]);
  set_name(L, "root", loader->profile, question->function);
  set_name(L, "name", loader->profile, question->name);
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

// Answers the model's question of whether a count is hot, by calling Lua. Nothing outside the protected call allocates,
// so no error can longjmp through the model's C frames. After an error, the error value stays on the stack for l_run.
static bool ask_lua(Loader *loader, const HotnessQuestion *question, bool *hot) {
  lua_State *L = loader->asker;
  lua_pushcfunction(L, l_call_hotness);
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
  set_name(L, "function", loader->profile, event->function);
  set_name(L, "name", loader->profile, event->name);
  push_guid(L, names_get(&loader->profile->names, event->name)->guid);
  lua_setfield(L, -2, "guid");
  if (event->condition)
    set_name(L, "condition", loader->profile, event->condition);
  set_text(L, "context", loader->contexts.items + event->context);
  set_count(L, "count", event->count);
  set_flag(L, "marked", event->marked);
  set_flag(L, "synthetic", event->synthetic);
}

// Pushes the settings with which the model ran, and its events.
static void push_prediction(lua_State *L, const Loader *loader) {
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

// loader:run(hotness, {use_marks, hot_threshold}?) -> prediction | nil, the error that `hotness` raised
static int l_run(lua_State *L) {
  Loader *loader = check_fresh_loader(L);
  luaL_checktype(L, HOTNESS_ARGUMENT, LUA_TFUNCTION);
  check_options(L, 3, (const char *const[]){"use_marks", "hot_threshold", NULL});
  loader->use_marks = option_flag(L, 3, "use_marks", loader->use_marks);
  loader->hot = option_count(L, 3, "hot_threshold", loader->hot);
  // Reading the options may have run a finalizer, so the loader is checked again.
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
  push_prediction(L, loader);
  return 1;
}

void bind_imports(lua_State *L) {
  add_methods(L, LOADER_TYPE, (const luaL_Reg[]){{"add", l_add}, {"route", l_route}, {"run", l_run}, {NULL, NULL}});
  add_close_methods(L, LOADER_TYPE, l_close);
  luaL_setfuncs(L, (const luaL_Reg[]){{"loader", l_loader}, {"object_symbols", l_object_symbols}, {NULL, NULL}}, 0);
}
