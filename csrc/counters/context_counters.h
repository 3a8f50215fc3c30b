// How often each address range and each branch of one binary ran in each calling context: the counterpart of
// llvm-profgen's ContextSampleCounterMap. The unwinder fills the counters from branch records (LBR), or the estimator
// from timer samples, and the profile's records are then made from them. All threads add to the same counters, so
// memory grows with the contexts, and not with the samples or the threads.
//
// "With probes" and "with lines" say whether the binary has pseudo-probes or only DWARF. The setting `mends` turns on
// corrections to llvm-profgen's results. The functions are called in this order:
//
//   counters_open;  counters_add_range and counters_add_branch;  counters_finish;  counters_next_group
#ifndef PREINLINE_COUNTERS_CONTEXT_COUNTERS_H
#define PREINLINE_COUNTERS_CONTEXT_COUNTERS_H

#include "counters/sample_stats.h"
#include "counters/source_map.h"
#include "counters/stacks.h"

// A calling context. With pseudo-probes, it is a stack in the counters' `contexts`. With lines, it is a node of the
// profile. Counts whose context is empty or unknown have NO_CONTEXT_KEY.
typedef uint32_t ContextKey;
enum { NO_CONTEXT_KEY = 0 };

// What is counted: a taken branch, or a range of instructions that ran straight through, with both ends included.
typedef struct {
  uint64_t from, to;   // Linked addresses. `from` is 0 for a branch from outside the binary, and for an arrival.
  InlineScopeId scope; // With lines: the scope of `from`. Ranges are split so that their inlined callers do not change.
  bool is_range;
  bool starts_range; // The pair is the first piece of some range.
  bool is_arrival;   // The pair counts the entries into the function at `to`, which is then its `scope`.
} AddressPair;

// The count of one pair in one context.
typedef struct {
  ContextKey key;
  uint32_t pair; // An index into the counters' `pairs`.
  uint64_t count;
} PairCounter;

// One thread's stacks, with a cache of the context key for each. The caches hold the key plus 1.
typedef struct {
  Stacks stacks;
  VEC(ContextKey) probe_keys; // With probes: by stack.
  Map line_keys;              // With lines: by stack and scope.
} KeyedStacks;

// Forgets all stacks and keys, and makes a zeroed table ready for use. Fails only when memory runs out.
bool keyed_stacks_reset(KeyedStacks *stacks);
void keyed_stacks_free(KeyedStacks *stacks);

// Counts go into the hash table this many at a time.
enum { COUNTER_BATCH = 64 };

typedef struct {
  const ProfiledBinary *profiled;
  const GenerationSettings *settings;
  Profile *profile;     // The profile that is being made. The counters own it.
  pthread_mutex_t lock; // A thread must hold this while it adds counts, if others may add too.
  VEC(AddressPair) pairs;
  Stacks contexts;
  SourceMap source_map;
  VEC(PairCounter) list; // The result of counters_finish, in which the counters of one context lie together.

  // The rest is needed only while counting.
  Map piece_ids, branch_ids;    // From the two offsets of a pair to its index plus 1.
  Map ranges;                   // From the two offsets of a range to where its pieces start in `pieces`, and how many.
  VEC(uint32_t) pieces;         // Indices of pairs.
  Map counts;                   // By context key, and by the pair's index plus 1.
  MapSlot batch[COUNTER_BATCH]; // Counts that have not reached `counts` yet.
  size_t batch_count;
  CallerFrames callers; // Scratch space for forming a context.
  NodeIds trail;        // The path of the latest context, for context_from_frames.
} ContextCounters;

// Starts with no counts and an empty profile. Free the counters even after a failure.
bool counters_open(ContextCounters *counters, const ProfiledBinary *profiled, const GenerationSettings *settings,
                   Error *error);
void counters_free(ContextCounters *counters);

// Whether the code at an address counts as a part of the function that it was split off or outlined from. llvm-profgen
// knows only some names of such parts, and takes the rest for functions, so this holds only with `mends`.
static inline bool counters_is_split_part(const ContextCounters *counters, uint64_t address) {
  return counters->settings->mends && profiled_split_from(counters->profiled, address);
}

// Whether the entries into a function are counted as pairs of their own (arrivals), under the callee's stack. With
// lines, llvm-profgen adds a call's count to the head count of a context that it derives from the caller's. If the call
// has a discriminator, recurses or is a jump, that context is not the one with the callee's samples, but an empty
// duplicate. The callee's own stack leads to the right one.
static inline bool counters_have_arrivals(const ContextCounters *counters) {
  return counters->settings->mends && counters->settings->with_contexts && !counters->profiled->binary->has_probes;
}

// Adds `count` runs of the instructions from `first` to `last`, under the callers in `stack`.
bool counters_add_range(ContextCounters *counters, KeyedStacks *stacks, StackId stack, FileOffset first,
                        FileOffset last, uint64_t count, Error *error);
// Adds `count` to a branch, under the callers of its source. A `source` of NO_CALL adds an arrival at `target`.
bool counters_add_branch(ContextCounters *counters, KeyedStacks *stacks, StackId stack, FileOffset source,
                         FileOffset target, uint64_t count, Error *error);

// Adds the ranges that have been counted so far to `coverage`. Fails only when memory runs out.
bool counters_add_coverage(ContextCounters *counters, SampleCoverage *coverage);

// Ends the counting: fills `list`, and frees what only counting needs. Fails only when memory runs out.
bool counters_finish(ContextCounters *counters);

// How often the instructions from one address to another ran, in all contexts together.
typedef struct {
  uint64_t first, last, count;
} RangeCount;

typedef VEC(RangeCount) RangeCounts;

// Lists the ranges of finished counters, in no particular order. Fails only when memory runs out.
bool counters_sum_ranges(const ContextCounters *counters, RangeCounts *out);

// The counters of one context.
typedef struct {
  const PairCounter *at, *end;
} CounterGroup;

// Steps through the contexts:  for (CounterGroup group = {0}; counters_next_group(counters, &group);)
bool counters_next_group(const ContextCounters *counters, CounterGroup *group);

#endif
