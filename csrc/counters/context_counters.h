// The counts of one binary's ranges and branches in each context. All threads settle their tallies here, so memory
// follows the contexts, and neither the samples nor the threads.
#ifndef PREINLINE_COUNTERS_CONTEXT_COUNTERS_H
#define PREINLINE_COUNTERS_CONTEXT_COUNTERS_H

#include "counters/settings.h"
#include "counters/source_map.h"
#include "counters/stacks.h"

// With probes, a stack in the ledger's `contexts`. With lines, a node of the profile. NO_CONTEXT_KEY has no context.
typedef uint32_t ContextKey;
enum { NO_CONTEXT_KEY = 0 };

// A taken branch, or a range of instructions that ran straight through, with both ends.
typedef struct {
  uint64_t from, to;   // Addresses. `from` is 0 for a branch from outside.
  InlineScopeId scope; // With lines: that of `from`. A range is cut where the inlined callers change.
  bool is_range;
  bool starts_range; // It is the first piece of some range.
  bool is_arrival;   // It is a branch seen from its target, and `scope` is the function there.
} AddressPair;

typedef struct {
  ContextKey key;
  uint32_t pair;
  uint64_t count;
} PairCounter;

// A thread's stacks, and the keys that they have been found to have.
typedef struct {
  Stacks stacks;
  VEC(ContextKey) probe_keys; // By stack. Both hold 1 more than the key.
  Map line_keys;              // By stack and scope.
} KeyedStacks;

// Fails only when memory runs out.
bool keyed_stacks_reset(KeyedStacks *stacks);
void keyed_stacks_free(KeyedStacks *stacks);

enum { LEDGER_BATCH = 64 };

typedef struct {
  const ProfiledBinary *profiled;
  const GenerationSettings *settings;
  Profile *profile;
  pthread_mutex_t lock; // Hold it to count.
  VEC(AddressPair) pairs;
  Map range_edges, branch_edges; // By offsets; 1 more than the place in `edges`.
  Map ranges;                    // By offsets: where in `pieces` its edges start, and how many there are.
  VEC(uint32_t) pieces;
  Map counts;                  // By key and edge.
  MapSlot batch[LEDGER_BATCH]; // On their way there.
  size_t batch_count;
  VEC(PairCounter) counters; // The same after counters_finish, with those of a key together.
  Stacks contexts;
  SourceMap source_map;
  CallerFrames callers;
  NodeIds trail;
} ContextCounters;

// Free it even after a failure.
bool counters_open(ContextCounters *counters, const ProfiledBinary *profiled, const GenerationSettings *settings,
                   Error *error);
void counters_free(ContextCounters *counters);

// Whether the code at the address counts as a part of the function that it was split off from. LLVM knows only some of
// the names of such code, and takes the rest for functions.
static inline bool counters_is_split_part(const ContextCounters *counters, uint64_t address) {
  return counters->settings->mends && profiled_split_from(counters->profiled, address);
}

// `ends` holds the two offsets, as from map_key.
bool counters_add_range(ContextCounters *counters, KeyedStacks *stacks, StackId stack, uint64_t ends, uint64_t count,
                        Error *error);
bool counters_add_branch(ContextCounters *counters, KeyedStacks *stacks, StackId stack, uint64_t ends, uint64_t count,
                         Error *error);

// LLVM gives a line-based call's head to a context that it makes from the caller's. That is an empty twin of the
// callee's record if the call has a discriminator, recurses or is a jump. The stack that the call arrives with finds
// the true one.
static inline bool counters_have_arrivals(const ContextCounters *counters) {
  return counters->settings->mends && counters->settings->with_contexts && !counters->profiled->binary->has_probes;
}

bool counters_add_arrival(ContextCounters *counters, KeyedStacks *stacks, StackId stack, FileOffset target,
                          uint64_t count, Error *error);

// Fills `counters`, and frees what only counting needs. Fails only when memory runs out.
bool counters_finish(ContextCounters *counters);

typedef struct {
  const PairCounter *at, *end;
} CounterGroup;

// Steps through the keys:  for (CounterGroup group = {0}; counters_next_group(ledger, &group);)
bool counters_next_group(const ContextCounters *counters, CounterGroup *group);

#endif
