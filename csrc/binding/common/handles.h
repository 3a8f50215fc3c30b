// How Lua refers to a profile and to its parts: nodes, function names, call sites and contexts.
//
// A profile is a userdata that owns the core's Profile. A node is a small userdata that holds only a node id, and keeps
// its profile alive. The core never reuses an id, so checking the id on each use is enough to catch a node that an edit
// has removed. The functions here make those checks, and the methods themselves are in binding/profile/.
#ifndef PREINLINE_BINDING_COMMON_HANDLES_H
#define PREINLINE_BINDING_COMMON_HANDLES_H

#include "binding/common/options.h"
#include "binding/common/scratch.h"
#include "profile/context.h"
#include "query/lookup.h"

#define PROFILE_TYPE "preinline.Profile"
#define NODE_TYPE "preinline.Node"

// The userdata of a profile. A "run" is one pass of the pre-inliner over the profile.
typedef struct {
  Profile *profile;      // NULL once closed.
  bool is_deciding;      // A run is making its decisions, so the profile can be read but not edited.
  unsigned open_runs;    // The number of runs that point to the profile, which cannot be closed until that is 0.
  bool is_invalid;       // A run or an edit failed halfway, so the profile must not be written.
  FunctionLookup lookup; // An index from a function's name to its nodes. Renaming a node makes it stale.
} ProfileBox;

// A node that has just been checked. The reference is valid only until Lua code next runs.
typedef struct {
  Profile *profile;
  NodeId id;
  int profile_index; // The stack index of the profile's userdata.
} NodeRef;

// Pushes a box with no profile, for the caller to fill.
ProfileBox *push_profile_box(lua_State *L);
// Calls report_external_memory for a profile that was just made.
void report_profile_memory(lua_State *L, const Profile *profile);

// Returns the profile at `index`, and raises if it is closed.
Profile *check_profile(lua_State *L, int index);
// Also raises if the profile is invalid, which means that a failed run or edit left it half changed.
Profile *check_valid_profile(lua_State *L, int index);
// Also raises while a run is deciding. The lookup is kept, so a caller that renames a node must call
// lookup_note_new_name.
Profile *check_editable_records(lua_State *L, int index);
// Acts as check_editable_records for an edit of the whole profile, and discards the lookup.
Profile *check_editable_profile(lua_State *L, int index);
// Returns the lookup of the profile at `index`, which one of the functions above has checked.
static inline FunctionLookup *to_lookup(lua_State *L, int index) {
  return &((ProfileBox *)lua_touserdata(L, index))->lookup;
}
// Ends an edit of the profile at `index`, and discards the profile summary that was read from its file. A summary that
// a script or an inlining policy chose is kept. Unless `ok`, flags the profile as invalid and raises.
void check_edit(lua_State *L, int index, bool ok);
// Acts as check_memory after a step that adds nodes to `profile`, which may be NULL. If the step failed because the
// profile reached its limit on nodes, the error says so.
void check_growth(lua_State *L, const Profile *profile, bool ok);

// Pushes a handle for a node of the profile at `profile_index`.
void push_node(lua_State *L, int profile_index, NodeId id);
// Returns a handle, or nil for NO_NODE and for the trie's root, which scripts never see.
int return_node(lua_State *L, int profile_index, NodeId id);
// Returns a list of handles. `profile_index` must be absolute.
int return_node_list(lua_State *L, int profile_index, const Ranking *nodes);
// Sets a field of the table on top of the stack to a handle.
void set_node(lua_State *L, const char *key, int profile_index, NodeId id);
// Reads a handle, and pushes its profile. Raises if the node is gone or the profile is closed.
NodeRef check_node(lua_State *L, int index);

// Push a function's name, or set a field of the table on top of the stack to it.
void push_name(lua_State *L, const Profile *profile, NameId name);
void set_name(lua_State *L, const char *key, const Profile *profile, NameId name);
// Pushes the demangled form of the string at `index`, or that string if it is not mangled.
void push_demangled(lua_State *L, int index);
// Pushes a list of names of the profile at the absolute `profile_index`. Adjacent duplicates are dropped.
void push_name_list(lua_State *L, int profile_index, const NameIds *names);
// Reads a function's name. Raises if it is empty or too long, or holds a NUL or a line break.
Span check_name(lua_State *L, int index);
// Returns the name's id in the profile, and adds the name if it is new.
NameId intern_name(lua_State *L, Profile *profile, Span name);

// A site (LLVM's LineLocation) is a string in Lua: "3", or "3.1" with a discriminator. An integer is accepted too.
void push_site(lua_State *L, Site site);
Site check_site(lua_State *L, int index);
// Pushes a node's calling context, as in "main:3 @ leaf".
void push_context(lua_State *L, const Profile *profile, NodeId id, Elision elision);
// Reads a percentile in parts per million, which is the unit of the cutoffs in LLVM's profile summary.
uint64_t check_millionths(lua_State *L, int index);

#endif
