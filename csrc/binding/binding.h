// What the bindings share. Bad input returns `nil, message`; misuse raises.
//
// Lua code can run wherever Lua allocates (finalizers) or indexes (metamethods), and may close or edit a profile.
// So a binding reads its options first, and does not hold a Profile or Node pointer across such calls.
#ifndef PREINLINE_BINDING_BINDING_H
#define PREINLINE_BINDING_BINDING_H

#include <lauxlib.h>
#include <lua.h>

#include "io/progress.h"
#include "profile/context.h"
#include "query/lookup.h"

#define PROFILE_TYPE "preinline.Profile"
#define NODE_TYPE "preinline.Node"

typedef struct {
  Profile *profile; // NULL once closed.
  bool busy;        // A run is deciding on it, so it can be read but not edited.
  unsigned held;    // By this many runs, so that it cannot be closed.
  bool spoiled;     // A run or an edit failed halfway, so it must not be written.
  FunctionLookup lookup;
} ProfileBox;

// Call it when nodes move.
void forget_places(ProfileBox *box);

// Pushes an empty box. It comes before its profile because making it can raise, which would leak the profile.
ProfileBox *push_profile_box(lua_State *L);
// Tell the collector about memory that it cannot see, such as that of a profile that was just made.
void account_for_memory(lua_State *L, uint64_t kib);
void account_for_profile(lua_State *L, const Profile *profile);

// Each raises if the profile is closed. The second also raises if it is spoiled, and the third if it is busy too.
Profile *check_profile(lua_State *L, int index);
Profile *check_whole_profile(lua_State *L, int index);
Profile *check_editable_profile(lua_State *L, int index);
// The same, for an edit of single nodes, which tells the box's lookup what it moves or renames.
Profile *check_editable_records(lua_State *L, int index);
// Raises, and marks the profile at `index` as spoiled, unless `ok`. Forgets the summary that its file held.
void check_edit(lua_State *L, int index, bool ok);

// A node handle keeps its profile alive as its user value.
void push_node(lua_State *L, int profile_index, NodeId id);
// Raises if the node is dead or its profile closed. Pushes the profile, for push_node and the checks above.
NodeId check_node(lua_State *L, int index, Profile **profile);

// The error value for a lack of memory. It is Lua's own, so that malloc's failures and Lua's are one value, which
// lua_error raises as LUA_ERRMEM and no message handler rewords.
#define LUA_OUT_OF_MEMORY "not enough memory"

// Raises LUA_OUT_OF_MEMORY unless `ok`.
void check_memory(lua_State *L, bool ok);
// Raises the error's message, or LUA_OUT_OF_MEMORY.
void raise_failure(lua_State *L, const Error *error);
// As check_memory, after making nodes in `profile`, which may be NULL: it may have reached its limit instead.
void check_growth(lua_State *L, const Profile *profile, bool ok);
// Pushes `nil, message` and returns 2.
int push_failure(lua_State *L, const Error *error);

// Counts above math.maxinteger are clamped.
void push_count(lua_State *L, uint64_t count);
uint64_t check_count(lua_State *L, int index);
uint64_t check_millionths(lua_State *L, int index);
void push_name(lua_State *L, const Profile *profile, NameId name);
// Raises on a NUL, at which C would cut the text short.
const char *check_text(lua_State *L, int index);
// Raises on an empty or overlong name, or one with a NUL or a line break.
const char *check_name(lua_State *L, int index, size_t *length);
// A site is a string, "3" or "3.1". An integer is accepted too.
void push_site(lua_State *L, Site site);
Site check_site(lua_State *L, int index);
// Pushes `main:3 @ leaf`.
void push_context(lua_State *L, const Profile *profile, NodeId id, Elision elision);
// Pushes the notes as a list, and empties them, even if it raises.
void push_notes(lua_State *L, Notes *notes);

// Set a field of the table on top of the stack.
void set_count(lua_State *L, const char *key, uint64_t count);
void set_flag(lua_State *L, const char *key, bool flag);
void set_text(lua_State *L, const char *key, const char *text);

// Options come in a table at `index`, which may be nil or absent. `known` ends with NULL; any other key raises.
void check_options(lua_State *L, int index, const char *const known[]);
bool option_flag(lua_State *L, int index, const char *key, bool fallback);
uint64_t option_count(lua_State *L, int index, const char *key, uint64_t fallback);
// NULL if absent. The table keeps the string alive.
const char *option_text(lua_State *L, int index, const char *key);
// Returns the value's place in `choices`, which ends with NULL.
int option_choice(lua_State *L, int index, const char *key, const char *const choices[], int fallback);

// Adds methods to a type, making its metatable on first use. Names that start with `__` become metamethods.
void add_methods(lua_State *L, const char *type, const luaL_Reg methods[]);

// On a clock that never goes back.
double seconds_now(void);
// The meter behind core.progress(label); NULL while no label is set.
Progress *current_progress(lua_State *L);

// Each adds its functions to the module table on top of the stack.
void bind_digest(lua_State *L);
void bind_folder(lua_State *L);
void bind_handles(lua_State *L);
void bind_clock(lua_State *L);
void bind_progress(lua_State *L);
void bind_startup(lua_State *L);
void bind_child(lua_State *L);
void bind_output(lua_State *L);
void bind_misspelling(lua_State *L);
void bind_names(lua_State *L);
void bind_input(lua_State *L);
void bind_generator(lua_State *L);
void bind_io(lua_State *L);
void bind_object_symbols(lua_State *L);
void bind_loader(lua_State *L);
void bind_profile_figures(lua_State *L);
void bind_profile_merge(lua_State *L);
void bind_node(lua_State *L);
void bind_node_edit(lua_State *L);
void bind_profile_query(lua_State *L);
void bind_profile_edit(lua_State *L);
void bind_profile_diff(lua_State *L);
void bind_binary(lua_State *L);
void bind_verify(lua_State *L);
void bind_call(lua_State *L);
void bind_engine(lua_State *L);
void bind_control(lua_State *L);

#endif
