// The steps of a run. The caller loops over them and makes every decision; each step leaves the trie valid.
//
//   engine_open, engine_start
//   while engine_next_function:  engine_offer, engine_decide, ...
//   engine_finish
//
// Steps that return bool fail only when memory runs out, or engine_finish at the limit of nodes.
#ifndef PREINLINE_INLINE_ENGINE_H
#define PREINLINE_INLINE_ENGINE_H

#include "inline/candidates.h"
#include "profile/order.h"
#include "profile/summary.h"

typedef enum {
  FATE_NONE,
  FATE_BASE,
  FATE_GAP,
  FATE_INLINED,
  FATE_DUPLICATED,
  FATE_DECLINED,
  FATE_FORBIDDEN,    // Declined, and clang's own inliner is not to take it either.
  FATE_BLOCKED,      // clang cannot inline it, so it is folded whatever the policy said.
  FATE_BUDGET,       // Never asked: its function's budget ran out.
  FATE_CALLEE_FIRST, // Never asked: the callee took its turn before the caller.
  FATE_PARENT_EMPTY, // Never asked: its parent has no samples.
  FATE_DROPPED,
} Fate;

static inline bool fate_is_marked(Fate fate) { return fate == FATE_INLINED || fate == FATE_DUPLICATED; }

typedef struct {
  uint8_t fate;
  bool was_gap : 1; // In the input.
  bool bridged : 1; // A gap that was given an empty record, so that what lies below it could be inlined.
  bool refused : 1; // Its parent is decided and it was not inlined, so it folds even when cycles are deferred.
} NodeProgress;

// Where a node was in the input.
typedef struct __attribute__((packed, aligned(4))) {
  Site site;
  NodeId parent; // NO_NODE if it was dead.
} InputPosition;

typedef struct {
  NodeId node;
  uint64_t count;
} ForbiddenCall;

typedef struct {
  double added_size;
  uint32_t turns;
  bool waiting;
} FunctionProgress;

typedef struct {
  uint64_t contexts_in, contexts_out, candidates, inlined, duplicated, forbidden, blocked, folded;
  uint64_t samples_in, samples_out, samples_dropped;
  uint64_t samples_restored;   // Call counts that callers got back from declined inlinees; not in samples_out.
  uint64_t samples_duplicated; // Copies made for "duplicate"; not in samples_out.
  uint64_t heads_in, heads_out, heads_dropped;
  uint64_t call_count, call_count_inlined, call_count_forbidden;
  uint64_t size_before, size_after;
} RunOutcome;

typedef struct {
  uint64_t min_edge_weight; // The order of turns ignores lighter ones.
  bool defer_cycles, bridge_gaps;
  bool keep_summary; // The output gets the input's summary.
  bool forget_zeros; // The output has no line of count 0, since that would tell the compiler that it never runs.
  bool size_unasked; // For observers: measures the calls that are folded unasked, which nothing else needs.
} EngineOptions;

typedef struct {
  NodeId base; // NO_NODE once every function has had its turn.
  ContextSize size;
  double added_size; // From its earlier turns.
} FunctionTurn;

typedef struct {
  Profile *profile;
  CandidateTable candidates;
  CountDistribution distribution;
  EngineOptions options;
  RunOutcome outcome;
  NodeProgress *nodes;        // By NodeId, for the `input_nodes` that were there at the start.
  InputPosition *positions;   // Likewise.
  ContextSize *unasked_sizes; // Likewise, if the rules ask for them.
  size_t input_nodes;
  VEC(ForbiddenCall) forbidden;
  FunctionProgress *functions; // By NameId.
  FunctionNodes contexts;      // In the breadth-first order of the input.
  NameIds turns;
  size_t next_turn;
  NameIds prompt_turns;           // Functions to decide again before the order goes on.
  NodeId base;                    // Of the function being grown.
  VEC(CandidateParent) unoffered; // Inlined nodes whose calls are yet to be offered.
  uint64_t dropped_samples_before, dropped_heads_before;
  bool summary_was_pinned;
} Engine;

// Parents come first. Only the calls that wait for their own to be listed are held. A zeroed one is at the start.
typedef struct {
  NodeIds bases;
  size_t next_base;
  InlineCandidates calls;
  size_t next;
} CandidateWalk;

// Takes over `sizes`, which may be NULL. Free the engine even after a failure.
bool engine_open(Engine *engine, Profile *profile, BinarySizes *sizes);
// Visits every context but the bases, before the start. Sets `out` to NULL at the end.
bool engine_walk_calls(Engine *engine, CandidateWalk *walk, const InlineCandidate **out);
void candidate_walk_free(CandidateWalk *walk);
bool engine_start(Engine *engine, EngineOptions options);

// Folds the contexts of the functions whose turns come, until one has a base to grow.
bool engine_next_function(Engine *engine, FunctionTurn *out);
// Appends the calls that the turn's start, or the latest inlining, has exposed.
bool engine_offer(Engine *engine, InlineCandidates *out);
// `fate` is one of the four answers or FATE_BLOCKED, and the call one that this turn offered.
bool engine_decide(Engine *engine, const InlineCandidate *call, Fate fate);

// Completes the outcome, and leaves the profile in `layout`, without the functions whose names are ambiguous.
bool engine_finish(Engine *engine, Layout layout);
// Call it once the policy has had its last word. A summary that the policy chose then holds only for these counts.
void engine_release(Engine *engine);

// What became of a node of the input. `*decided` is the node that was decided in its place, or itself.
Fate engine_fate(const Engine *engine, NodeId id, NodeId *decided);
// The same, but a gap too has the fate that its call was given.
Fate engine_decision(const Engine *engine, NodeId id, NodeId *decided);
// Never touches the profile, which may be gone.
void engine_free(Engine *engine);

#endif
