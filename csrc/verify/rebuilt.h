// x
#ifndef PREINLINE_VERIFY_REBUILT_H
#define PREINLINE_VERIFY_REBUILT_H

#include "base/map.h"
#include "elf/plt.h"
#include "match/match.h"
#include "verify/profiled_calls.h"

typedef uint32_t InlineStackId;

enum { NO_STACK = 0 };

// The site of a call that has lost its place in the source, or that the profile cannot know.
static const Site LOST_SITE = UINT64_MAX;

// One copy of a function's body, out of line or inlined.
typedef struct {
  Site site; // Where the parent calls it.
  CatalogId function;
  CatalogId outermost;
  InlineStackId parent, first_child, next_sibling; // Parents come first.
} InlineStack;

typedef struct {
  Site site;
  InlineStackId caller;
  CatalogId callee; // NO_FUNCTION unless the instruction leads to one function.
  bool is_indirect; // Only probes tell.
} RemainingCall;

static const uint32_t SEVERAL_BINARIES = UINT32_MAX;

typedef struct {
  NameId name;              // Of the profile's nodes for it.
  CatalogId representative; // The one that stands for it, if the profile has one name for several.
  uint32_t binary;          // 1 more than the place of the one that holds its code, or else 0 or SEVERAL_BINARIES.
  bool has_own_tree;
  bool is_inlined;
  bool has_unlocated_calls;
} RebuiltFunction;

typedef struct {
  Catalog *catalog;
  CatalogId *function_of;
  Profile *profile;
  ProfiledCalls profiled;
  uint64_t *entries;
  Plt *plts;                // By binary.
  VEC(InlineStack) stacks;  // Entry 0 is an empty placeholder.
  VEC(RemainingCall) calls; // One for each caller and site, but for LOST_SITE.
  Map unlocated;
  RebuiltFunction *functions; // By FunctionId, with room for one more for each name.
  bool *is_stale;             // By NameId. stale_match_run sets it.
  bool is_flow_sensitive;     // The build is, whatever the profile says.
  bool has_inlinees;
  bool shows_calls; // Otherwise `calls` is empty for lack of evidence.
} RebuiltCode;

// Opening can pair more of the profile's names. Free `rebuilt` even after a failure of either step.
bool rebuilt_open(RebuiltCode *rebuilt, BinaryMatch *match, Profile *profile, Error *error);
bool rebuilt_read(RebuiltCode *rebuilt, Error *error);
void rebuilt_free(RebuiltCode *rebuilt);
// Links a new stack to its parent. NO_STACK when memory runs out.
InlineStackId rebuilt_add_stack(RebuiltCode *rebuilt, InlineStack stack);
// Orders the calls and unites those at one place. Call it after changing their sites.
void rebuilt_merge_calls(RebuiltCode *rebuilt);
bool rebuilt_keeps_fallback_call(const RebuiltCode *rebuilt, const InlineStack *stack);

static inline CatalogId rebuilt_function_of(const RebuiltCode *rebuilt, NodeId id) {
  return rebuilt->function_of[node_at(rebuilt->profile, id)->name];
}

static inline CatalogId rebuilt_representative(const RebuiltCode *rebuilt, CatalogId function) {
  return rebuilt->functions[function].representative ? rebuilt->functions[function].representative : function;
}

static inline CatalogId rebuilt_function_with(const RebuiltCode *rebuilt, uint64_t guid) {
  return rebuilt_representative(rebuilt, catalog_find(rebuilt->catalog, guid));
}

static inline CatalogId rebuilt_function_named(const RebuiltCode *rebuilt, const char *symbol) {
  return rebuilt_function_with(rebuilt, catalog_symbol_guid(symbol));
}

static inline uint64_t rebuilt_unlocated_key(CatalogId outermost, uint64_t callee_guid) {
  return hash_pair(callee_guid, outermost) | 1;
}

#endif
