// Computes the facts about each call that the policy, the Lua script that decides what to inline, is shown. LLVM's
// counterpart is CSPreInliner::getInlineCandidates. Facts about whole functions and call sites are computed once, from
// the input. Facts about one call are computed when it is offered to the policy, since merging contexts changes its
// counts. docs/reference/policy-api.md describes the fields that a policy sees.
//
// A base is a function's record with no caller, and the root is the function whose base is being inlined into. A gap is
// a context with no samples of its own. A function declared here returns false only when memory runs out.
#ifndef PREINLINE_INLINE_CANDIDATES_H
#define PREINLINE_INLINE_CANDIDATES_H

#include "inline/top_down.h"
#include "match/sizes.h"

// What the input says about one function.
typedef struct {
  uint64_t count;           // How often it was called, over all its contexts.
  uint64_t total;           // The sum of its line counts, over all its contexts.
  uint64_t size;            // The function's largest size in any context, not counting SIZE_FROM_STAND_IN.
  uint64_t checksum;        // The function's largest checksum in the profile, or else the binary's.
  uint32_t contexts, sites; // The numbers of its records, and of the call sites that call it.
  uint32_t last_root;       // The latest root below which it was seen, which saves most searches for recursion.
  bool has_callees;         // Some context of it makes calls. Only then can it be recursive.
  FunctionFacts facts;
} InputFunction;

// One call in one context, as a snapshot. LLVM's counterpart is ProfiledInlineCandidate.
typedef struct {
  uint64_t count, sampled;    // The call's count as LLVM takes it, and the same without LLVM's floor of 1.
  uint64_t entry, total, max; // The callee's entry count, its total and its hottest line, in this context.
  uint64_t measured_size;     // The callee's size, before a policy's `size` hook replaces it.
  uint64_t count_at_site;     // The sum of the counts of all the callees at this site, in this context.
  Site site;
  double size, root_size; // The sizes of the callee and of the root so far, as the policy counts them.
  NodeId node;
  NameId callee, caller, root;
  uint32_t depth, lines; // The number of calls from the root, and the number of the callee's profiled lines.
  uint32_t site_rank;    // The value is 1 for the hottest callee at this site, in this context.
  SizeSource size_from;
  bool was_inlined, recursive, gap;
  bool shares_probe; // Another callee has the same call probe, which shows that the call is indirect.
} InlineCandidate;
typedef VEC(InlineCandidate) InlineCandidates;

// A cached entry count of a gap.
typedef struct {
  uint64_t entry;
  uint32_t generation; // The count is valid while this equals the table's generation.
} GapEntry;

typedef struct {
  Profile *profile;
  BinarySizes *sizes;       // The pointer is NULL if the run has no binary.
  InputFunction *functions; // By NameId.
  CallGraphEdges sites;     // One edge for each caller, site and callee of the input.
  Index edge_index;
  uint64_t *hottest_inside; // By NodeId, only in the nested layout: the hottest line of the input's subtree.
  bool all_were_inlined;    // The input is plain AutoFDO, where an inlinee exists because the binary had inlined it.
  uint64_t samples, heads, contexts;  // The input's totals.
  Samples lines, site_counts, copies; // These three and the next two fields are scratch space.
  NodeIds children;
  VEC(InlineCandidate *) shared_site_calls;
  GapEntry *gap_entries; // By NodeId. The array is allocated when the first long chain of gaps is met.
  uint32_t generation;   // Code that moves nodes must raise this number, which invalidates `gap_entries`.
} CandidateTable;

// Computes the facts about the input. The table owns `sizes` from then on. In a profile with nested inlinees, each
// inlinee's head count must already be set to its entry count. Free the table even after a failure.
bool candidates_open(CandidateTable *table, Profile *profile, BinarySizes *sizes);
void candidates_free(CandidateTable *table);

// Finds a node's size: its bytes in the binary, or else its number of profiled lines.
bool candidates_measure(CandidateTable *table, NodeId id, ContextSize *out);
// Returns NULL if the input had no such call.
CallGraphEdge *candidates_find_edge(const CandidateTable *table, NameId caller, Site site, NameId callee);

// A base or an inlined context, whose calls are to be listed.
typedef struct {
  NodeId node;
  NameId root;
  uint32_t depth; // The value is 0 for a base.
} CandidateParent;

// Appends a candidate for each child of `caller`, gaps too, in the order in which LLVM visits children.
bool candidates_list(CandidateTable *table, CandidateParent caller, InlineCandidates *out);

#endif
