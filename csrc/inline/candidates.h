// What a policy is told: facts about functions and call sites, taken once before anything is decided, and about each
// call, taken when it comes up.
#ifndef PREINLINE_INLINE_CANDIDATES_H
#define PREINLINE_INLINE_CANDIDATES_H

#include "inline/top_down.h"
#include "match/sizes.h"

typedef struct {
  uint64_t count;    // Over all its contexts.
  uint64_t total;    // The sum of its lines over all its contexts.
  uint64_t size;     // Its largest size in any context, stand-ins aside.
  uint64_t checksum; // The largest that it has in the profile, else the binary's.
  uint32_t contexts, sites;
  uint32_t last_root; // The latest base below which it was seen, which spares most searches for recursion.
  bool has_callees;   // In some context. Only then can it be its own caller.
  FunctionFacts facts;
} InputFunction;

typedef struct {
  uint64_t count, sampled, entry, total, max, measured_size;
  uint64_t count_at_site; // Of all callees at its site in this context.
  Site site;
  double size, root_size; // As the policy counts them.
  NodeId node;
  NameId callee, caller, root;
  uint32_t depth, lines;
  uint32_t site_rank; // 1 for the hottest callee at its site in this context.
  SizeSource size_from;
  bool was_inlined, recursive, gap;
  bool shares_probe; // With another callee, which only a call through a pointer can.
} InlineCandidate;
typedef VEC(InlineCandidate) InlineCandidates;

typedef struct {
  uint64_t entry;
  uint32_t generation; // It holds while this is the survey's.
} GapEntry;

typedef struct {
  Profile *profile;
  BinarySizes *sizes;       // NULL without a binary.
  InputFunction *functions; // By NameId.
  CallGraphEdges sites;
  Index edge_index;
  uint64_t *hottest_inside; // By NodeId, in the nested layout: the hottest line of the input's subtree.
  bool all_were_inlined;    // AutoFDO: an inlinee is there because the binary had inlined it.
  uint64_t samples, heads, contexts;
  Samples lines, site_counts, copies;
  NodeIds children;
  VEC(InlineCandidate *) shared_site_calls;
  GapEntry *gap_entries; // By NodeId, once a long run of gaps has been met.
  uint32_t generation;   // Whoever moves nodes raises it.
} CandidateTable;

// Takes over `sizes`. In the nested layout, each inlinee's head must hold its entry. Free it even after a failure.
bool candidates_open(CandidateTable *table, Profile *profile, BinarySizes *sizes);
void candidates_free(CandidateTable *table);

bool candidates_measure(CandidateTable *table, NodeId id, ContextSize *out);
// NULL if the input had no such call.
CallGraphEdge *candidates_find_edge(const CandidateTable *table, NameId caller, Site site, NameId callee);

// A node that calls are made from, with what its own call said.
typedef struct {
  NodeId node;
  NameId root;
  uint32_t depth; // 0 for a base.
} CandidateParent;

// Appends a call for each child, gaps too, by rising key.
bool candidates_list(CandidateTable *table, CandidateParent caller, InlineCandidates *out);

#endif
