// What the rebuilt binaries show about calls: each inline stack once, whether DWARF or probes hold it, and the calls
// that are still made. Sites are spelled as in the profile. Returning false means that memory ran out, unless there is
// an Error.
#ifndef PREINLINE_VERIFY_REBUILT_H
#define PREINLINE_VERIFY_REBUILT_H

#include "elf/plt.h"
#include "match/match.h"
#include "verify/paths.h"

typedef uint32_t StackId;

enum { NO_STACK = 0 };

// The site of a call that has lost its place in the source, or that the profile cannot know.
static const Site LOST_SITE = UINT64_MAX;

// One copy of a function's body, out of line or inlined.
typedef struct {
  Site site; // Where the parent calls it.
  FunctionId function;
  StackId parent, first_child, next_sibling; // Parents come first.
} InlineStack;

typedef struct {
  Site site;
  StackId caller;
  FunctionId callee; // NO_FUNCTION unless the instruction leads to one function.
  bool is_indirect;  // Only probes tell.
} RemainingCall;

// A call or a jump to another function whose site is lost.
typedef struct {
  FunctionId outermost;
  uint64_t callee_guid; // 0 if it goes through a pointer. The catalog may lack one that is not defined.
} Stray;

static const uint32_t SEVERAL_BINARIES = UINT32_MAX;

typedef struct {
  NameId name;         // Of the profile's nodes for it.
  FunctionId namesake; // The one that stands for it, if the profile has one name for several.
  uint32_t binary;     // 1 more than the place of the one that holds its code, or else 0 or SEVERAL_BINARIES.
  bool has_own_tree, is_inlined;
} FunctionUse;

typedef struct {
  BinaryMatch *match;
  Profile *profile;
  Paths paths;
  Plt *stubs;               // By binary.
  VEC(InlineStack) stacks;  // Entry 0 is an empty placeholder.
  VEC(RemainingCall) calls; // One for each caller and site, but for LOST_SITE.
  VEC(Stray) strays;
  FunctionUse *uses;      // By FunctionId, with room for one more for each name.
  size_t matched_count;   // The functions that the Match's `matched` covers.
  bool *is_stale;         // By NameId. edits_follow sets it.
  bool is_flow_sensitive; // The build is, whatever the profile says.
  bool shows_calls;       // Otherwise `calls` is empty for lack of evidence.
} Rebuilt;

// Opening can pair more of the profile's names. Free `rebuilt` even after a failure of either step.
bool rebuilt_open(Rebuilt *rebuilt, BinaryMatch *match, Profile *profile, Error *error);
bool rebuilt_read(Rebuilt *rebuilt, Error *error);
void rebuilt_free(Rebuilt *rebuilt);
// Gives a function with no code to a name that has none. The Match's `matched` does not cover it.
bool rebuilt_add_function(Rebuilt *rebuilt, NameId name);
// Links a new stack to its parent. NO_STACK when memory runs out.
StackId rebuilt_add_stack(Rebuilt *rebuilt, InlineStack stack);
// Orders the calls and unites those at one place. Call it after changing their sites.
void rebuilt_settle_calls(Rebuilt *rebuilt);

// Adds the calls among the instructions of a copy. `stacks` has the stack of each frame of its tree.
bool rebuilt_scan_code(Rebuilt *rebuilt, const Copy *copy, const StackId *stacks, Error *error);
// The site for a line offset and a discriminator in the DWARF of one binary.
Site rebuilt_site(const Rebuilt *rebuilt, uint32_t binary, uint32_t line, uint32_t discriminator);
// The function that a symbol stands for, or for a part of.
FunctionId rebuilt_function_named(const Rebuilt *rebuilt, const char *symbol);

// A symbol's version may follow its name.
static inline uint64_t guid_of_symbol(const char *name) {
  return guid_of(name, span_length(source_name_of_symbol((Span){name, strchrnul(name, '@')})));
}

static inline FunctionId rebuilt_function_of(const Rebuilt *rebuilt, NodeId id) {
  return rebuilt->match->function_of[node_at(rebuilt->profile, id)->name];
}

static inline FunctionId rebuilt_namesake(const Rebuilt *rebuilt, FunctionId function) {
  return rebuilt->uses[function].namesake ? rebuilt->uses[function].namesake : function;
}

static inline FunctionId rebuilt_function_with(const Rebuilt *rebuilt, uint64_t guid) {
  return rebuilt_namesake(rebuilt, catalog_find(&rebuilt->match->catalog, guid));
}

// Probes tell their sites by index, which says nothing to a line-based profile.
static inline bool rebuilt_has_call_probes(const Rebuilt *rebuilt) {
  return rebuilt->profile->probe_based && rebuilt->match->catalog.calls.count;
}

// What some copies of a function do with one callee at one site.
typedef struct {
  Site site;
  uint32_t group;
  FunctionId callee;
  uint32_t inlined, called; // Numbers of copies.
  uint32_t guarded;         // Of those inlined, the ones that keep a call for other targets.
  bool is_indirect;
} Sighting;

// By group, site and callee.
typedef VEC(Sighting) Sightings;

// Sums over the stacks of each group. `groups` is by StackId; with NULL, a stack's group is its function.
bool sightings_gather(const Rebuilt *rebuilt, const uint32_t *groups, Sightings *out);
// The place of the first one that is not before this group and site.
size_t sightings_seek(const Sightings *sightings, uint32_t group, Site site);
// NULL if there is none.
const Sighting *sightings_find(const Sightings *sightings, uint32_t group, Site site, FunctionId callee);

#endif
