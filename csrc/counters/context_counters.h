// The counts of one binary's ranges and branches in each context. All threads settle their tallies here, so memory
// follows the contexts, and neither the samples nor the threads.
#ifndef PREINLINE_COUNTERS_CONTEXT_COUNTERS_H
#define PREINLINE_COUNTERS_CONTEXT_COUNTERS_H

#include "counters/settings.h"
#include "counters/source_map.h"
#include "counters/stacks.h"

// With probes, a stack in the ledger's `contexts`. With lines, a node of the profile. NO_KEY has no context.
typedef uint32_t Key;
enum { NO_KEY = 0 };

// A taken branch, or a range of instructions that ran straight through, with both ends.
typedef struct {
  uint64_t from, to; // Addresses. `from` is 0 for a branch from outside.
  ScopeId scope;     // With lines: that of `from`. A range is cut where the inlined callers change.
  bool is_range;
  bool starts_range; // It is the first piece of some range.
  bool is_arrival;   // It is a branch seen from its target, and `scope` is the function there.
} Edge;

typedef struct {
  Key key;
  uint32_t edge;
  uint64_t count;
} Counter;

// A thread's stacks, and the keys that they have been found to have.
typedef struct {
  Stacks stacks;
  VEC(Key) probe_keys; // By stack. Both hold 1 more than the key.
  Map line_keys;       // By stack and scope.
} KeyedStacks;

// Fails only when memory runs out.
bool keyed_stacks_reset(KeyedStacks *stacks);
void keyed_stacks_free(KeyedStacks *stacks);

enum { LEDGER_BATCH = 64 };

typedef struct {
  const Image *image;
  const Settings *settings;
  Profile *profile;
  pthread_mutex_t lock; // Hold it to count.
  VEC(Edge) edges;
  Map range_edges, branch_edges; // By offsets; 1 more than the place in `edges`.
  Map ranges;                    // By offsets: where in `pieces` its edges start, and how many there are.
  VEC(uint32_t) pieces;
  Map counts;                  // By key and edge.
  MapSlot batch[LEDGER_BATCH]; // On their way there.
  size_t batch_count;
  VEC(Counter) counters; // The same after ledger_close, with those of a key together.
  Stacks contexts;
  Spots spots;
  Callers callers;
  NodeIds trail;
} Ledger;

// Free it even after a failure.
bool ledger_open(Ledger *ledger, const Image *image, const Settings *settings, Error *error);
void ledger_free(Ledger *ledger);

// Whether the code at the address counts as a part of the function that it was split off from. LLVM knows only some of
// the names of such code, and takes the rest for functions.
static inline bool ledger_joins_to_function(const Ledger *ledger, uint64_t address) {
  return ledger->settings->mends && image_split_from(ledger->image, address);
}

// `ends` holds the two offsets, as from map_key.
bool ledger_count_range(Ledger *ledger, KeyedStacks *stacks, StackId stack, uint64_t ends, uint64_t count,
                        Error *error);
bool ledger_count_branch(Ledger *ledger, KeyedStacks *stacks, StackId stack, uint64_t ends, uint64_t count,
                         Error *error);

// LLVM gives a line-based call's head to a context that it makes from the caller's. That is an empty twin of the
// callee's record if the call has a discriminator, recurses or is a jump. The stack that the call arrives with finds
// the true one.
static inline bool ledger_counts_arrivals(const Ledger *ledger) {
  return ledger->settings->mends && ledger->settings->with_contexts && !ledger->image->binary->has_probes;
}

bool ledger_count_arrival(Ledger *ledger, KeyedStacks *stacks, StackId stack, Offset target, uint64_t count,
                          Error *error);

// Fills `counters`, and frees what only counting needs. Fails only when memory runs out.
bool ledger_close(Ledger *ledger);

typedef struct {
  const Counter *at, *end;
} CounterGroup;

// Steps through the keys:  for (CounterGroup group = {0}; ledger_next_group(ledger, &group);)
bool ledger_next_group(const Ledger *ledger, CounterGroup *group);

#endif
