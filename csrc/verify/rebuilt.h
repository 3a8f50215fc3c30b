// A model of the rebuilt binaries, those that clang compiled with the pre-inlined profile, which all stages of `verify`
// share. The model has each inline stack once, whether the DWARF or the pseudo-probes show it, and the calls that
// remain in the code. Call sites are numbered as the profile numbers them, so that the binaries' inline trees can be
// compared with the profile's contexts directly.
//
// A function that takes no Error returns false only when memory runs out.
#ifndef PREINLINE_VERIFY_REBUILT_H
#define PREINLINE_VERIFY_REBUILT_H

#include "base/map.h"
#include "elf/plt.h"
#include "match/match.h"
#include "verify/profiled_calls.h"

typedef uint32_t InlineStackId;

enum { NO_STACK = 0 };

// The site of a call that has lost its source location, or whose location the profile has no way to name.
static const Site LOST_SITE = UINT64_MAX;

// A function with the chain of callers that it is inlined into. One with no parent is an out-of-line copy.
typedef struct {
  Site site; // Where the parent calls `function`.
  CatalogId function;
  CatalogId outermost;                             // The out-of-line function whose code holds this copy.
  InlineStackId parent, first_child, next_sibling; // A parent has a lower id than its children.
} InlineStack;

// A call that was not inlined, as a call instruction, a tail call or a call probe shows it.
typedef struct {
  Site site;
  InlineStackId caller;
  CatalogId callee; // The value is NO_FUNCTION unless an instruction leads to exactly one function.
  bool is_indirect; // The call is indirect in the source, which only its probe can tell.
} RemainingCall;

static const uint32_t SEVERAL_BINARIES = UINT32_MAX;

// What `verify` knows about a function, beside the catalog's facts.
typedef struct {
  NameId name;              // The name of the profile's nodes for the function, or NO_NAME if it has none.
  CatalogId representative; // If the profile has one name for several static functions, the one that stands for all.
  uint32_t binary;          // The index of the binary with its code, plus 1; or else 0 or SEVERAL_BINARIES.
  uint32_t module;          // The compilation unit of its out-of-line copy, or 0 if unknown.
  InlineStackId top;        // The root of its inline tree, or NO_STACK.
  bool has_own_tree;        // The function has an out-of-line copy whose inline tree is known.
  bool is_inlined;          // Some copy of it is inlined.
  bool has_unlocated_calls; // RebuiltCode.unlocated has a call in its out-of-line code.
} RebuiltFunction;

typedef struct {
  Catalog *catalog;
  CatalogId *function_of; // By NameId. The array and the catalog are borrowed from the BinaryMatch.
  Profile *profile;
  ProfiledCalls profiled;
  uint64_t *entries;          // By NodeId: the entry count of each of the profile's nodes.
  Plt *plts;                  // By binary.
  VEC(InlineStack) stacks;    // Entry 0 is an empty placeholder.
  VEC(RemainingCall) calls;   // Sorted, with one for each caller and site, except at LOST_SITE.
  Map unlocated;              // The set of the call instructions at LOST_SITE, by rebuilt_unlocated_key.
  RebuiltFunction *functions; // By CatalogId, with room for the functions that unlocated_calls.c adds.
  bool *is_stale;             // By NameId: the function was edited. stale_match_run sets these flags.
  bool is_flow_sensitive;     // The build has flow-sensitive discriminators, whatever the profile says.
  bool has_inlinees;          // Some stack has a parent.
  bool shows_calls;           // Probes or disassembly show the calls. Otherwise `calls` is empty for lack of evidence.
} RebuiltCode;

// Finds which binary holds each function, and may pair more of the profile's names in `match`. Free `rebuilt` even
// after this or the next step fails.
bool rebuilt_open(RebuiltCode *rebuilt, BinaryMatch *match, Profile *profile, Error *error);
// Reads the inline stacks and the remaining calls.
bool rebuilt_read(RebuiltCode *rebuilt, Error *error);
void rebuilt_free(RebuiltCode *rebuilt);
// Appends a stack and links it to its parent. Returns NO_STACK when memory runs out.
InlineStackId rebuilt_add_stack(RebuiltCode *rebuilt, InlineStack stack);
// Sorts the remaining calls and merges those at one site. Call it after adding calls or changing their sites.
void rebuilt_merge_calls(RebuiltCode *rebuilt);
// Whether a call to some other target remains at an inlinee's site, as it does after indirect call promotion.
bool rebuilt_keeps_fallback_call(const RebuiltCode *rebuilt, const InlineStack *stack);

// The function of one of the profile's nodes.
static inline CatalogId rebuilt_function_of(const RebuiltCode *rebuilt, NodeId id) {
  return rebuilt->function_of[node_at(rebuilt->profile, id)->name];
}

// The function under which the model lists `function`. That is the function itself, unless it is an `f.__uniq.N` that
// the profile knows as plain `f`, and another function already stands for `f`.
static inline CatalogId rebuilt_representative(const RebuiltCode *rebuilt, CatalogId function) {
  return rebuilt->functions[function].representative ? rebuilt->functions[function].representative : function;
}

static inline CatalogId rebuilt_function_with(const RebuiltCode *rebuilt, uint64_t guid) {
  return rebuilt_representative(rebuilt, catalog_find(rebuilt->catalog, guid));
}

// The function that a symbol defines, or defines a part of.
static inline CatalogId rebuilt_function_named(const RebuiltCode *rebuilt, const char *symbol) {
  return rebuilt_function_with(rebuilt, catalog_symbol_guid(symbol));
}

// The key for a call with no site, somewhere in the code of `outermost`. The callee is given by GUID, since the catalog
// may lack a callee that is not defined, and the GUID is 0 for an indirect call. The low bit is set because the key of
// a Map may not be 0.
static inline uint64_t rebuilt_unlocated_key(CatalogId outermost, uint64_t callee_guid) {
  return hash_pair(callee_guid, outermost) | 1;
}

#endif
