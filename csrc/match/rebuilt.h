// What a rebuilt binary shows about calls: each inline stack once, whether DWARF or probes hold it, and the calls that
// are still made. Sites are spelled as in the profile. Returning false means that memory ran out, unless there is an
// Error.
#ifndef PREINLINE_MATCH_REBUILT_H
#define PREINLINE_MATCH_REBUILT_H

#include "binary/stubs.h"
#include "match/match.h"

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

typedef struct {
  NameId name; // Of the profile's nodes for it.
  bool has_own_tree, is_inlined;
} FunctionUse;

typedef struct {
  Match *match;
  Profile *profile;
  Stubs stubs;
  VEC(InlineStack) stacks;  // Entry 0 is an empty placeholder.
  VEC(RemainingCall) calls; // One for each caller and site, but for LOST_SITE.
  FunctionUse *uses;        // By FunctionId.
  bool *is_stale;           // By NameId. edits_follow sets it.
  bool shows_calls;         // Otherwise `calls` is empty for lack of evidence.
} Rebuilt;

// Free `rebuilt` even after a failure.
bool rebuilt_read(Rebuilt *rebuilt, Match *match, Profile *profile, Error *error);
void rebuilt_free(Rebuilt *rebuilt);
// Orders the calls and unites those at one place. Call it after changing their sites.
void rebuilt_settle_calls(Rebuilt *rebuilt);

// Adds the calls among the instructions of a copy. `stacks` has the stack of each frame of its tree.
bool rebuilt_scan_code(Rebuilt *rebuilt, const Copy *copy, const StackId *stacks, Error *error);
// The site for a line offset and a discriminator of DWARF.
Site rebuilt_site(const Rebuilt *rebuilt, uint32_t line, uint32_t discriminator);

static inline FunctionId rebuilt_function_of(const Rebuilt *rebuilt, NodeId id) {
  return rebuilt->match->function_of[node_at(rebuilt->profile, id)->name];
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

#endif
