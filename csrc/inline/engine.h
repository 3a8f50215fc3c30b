// The pre-inliner's traversal, as in llvm-profgen's CSPreInliner, but with no heuristic. Every decision is made by a
// policy, which is a Lua script. The traversal is cut into steps that Lua calls in a loop, so that a policy's error
// never unwinds through C. Each step leaves the trie valid.
//
//   engine_open, engine_start
//   while engine_next_function:  engine_offer, engine_decide, ...
//   engine_finish (inline/finish.h)
//
// Functions take turns, callers first. A turn folds the function's contexts that were not inlined, that is, promotes
// and merges them into its base, the record with no caller. The base is then grown: its calls are offered to the policy
// for inlining. An inlined call is marked (ContextShouldBeInlined), and its own calls are offered next. A gap is a
// context with no samples on the path to others.
//
// A step that returns false has run out of memory.
#ifndef PREINLINE_INLINE_ENGINE_H
#define PREINLINE_INLINE_ENGINE_H

#include "inline/candidates.h"
#include "profile/order.h"
#include "profile/summary.h"

// A context's fate is what the run did with it.
typedef enum {
  FATE_NONE,         // Nothing is decided yet.
  FATE_BASE,         // The context had no caller in the input.
  FATE_GAP,          // The context had no samples in the input, and got no record.
  FATE_INLINED,      // Marked for inlining.
  FATE_DUPLICATED,   // Marked, and also copied into its function's base, in case clang refuses the mark.
  FATE_DECLINED,     // The policy chose not to inline it.
  FATE_FORBIDDEN,    // Declined, and listed in a replay file so that clang's own inliner does not inline it.
  FATE_BLOCKED,      // clang cannot inline it, so it is folded whatever the policy said.
  FATE_BUDGET,       // Never asked: the size budget of the function being grown ran out.
  FATE_CALLEE_FIRST, // Never asked: the callee took its turn before the caller.
  FATE_PARENT_EMPTY, // Never asked: its parent has no samples.
  FATE_DROPPED,      // The context's samples are not in the output.
} Fate;

static inline bool fate_is_marked(Fate fate) { return fate == FATE_INLINED || fate == FATE_DUPLICATED; }

// The run's state for one node of the input.
typedef struct {
  uint8_t fate;
  bool was_gap : 1; // The node had no record in the input.
  bool bridged : 1; // The gap was given an empty record, so that the contexts below it could be inlined.
  bool refused : 1; // Its caller's turn ended without inlining it, so it may fold despite `defer_cycles`.
} NodeProgress;

// Where a node was in the input, before folding moved it.
typedef struct __attribute__((packed, aligned(4))) {
  Site site;
  NodeId parent; // The value is NO_NODE for a node that was already deleted.
} InputPosition;

// A ContextSize in a quarter of the room, since there is one for every node. It saturates at 256 MB.
enum { UNASKED_SIZE_BITS = 28 };
typedef struct {
  uint32_t bytes : UNASKED_SIZE_BITS, source : 32 - UNASKED_SIZE_BITS;
} UnaskedSize;

typedef struct {
  NodeId node;
  uint64_t count;
} ForbiddenCall;

typedef struct {
  double added_size; // The sizes of the calls inlined into the function so far.
  uint32_t turns;    // How many turns it has had.
  bool waiting;      // The function is queued for a turn.
} FunctionProgress;

// The figures that a run reports. Those ending in `_in`, `_out` and `_dropped` account for every sample and head count.
typedef struct {
  uint64_t contexts_in, contexts_out, candidates, inlined, duplicated, forbidden, blocked, folded;
  uint64_t samples_in, samples_out, samples_dropped;
  uint64_t samples_restored;   // Call counts added to callers for inlinees that became calls. samples_out omits them.
  uint64_t samples_duplicated; // The samples copied for FATE_DUPLICATED. samples_out omits them.
  uint64_t heads_in, heads_out, heads_dropped;
  uint64_t call_count, call_count_inlined, call_count_forbidden;
  uint64_t size_before, size_after; // The size of the profiled functions, before and after inlining the marked calls.
} RunOutcome;

typedef struct {
  uint64_t min_edge_weight; // The top-down order ignores call graph edges that weigh less.
  bool defer_cycles;        // In a call cycle, a context waits for its caller's turn. LLVM folds it undecided.
  bool bridge_gaps;         // Gaps are offered to the policy too, so that the contexts below them can be reached.
  bool keep_summary;        // The output gets the input's summary.
  bool forget_zeros;        // The output has no line of count 0, since that would tell the compiler that it never runs.
  bool size_unasked;        // Calls that are folded without being offered are measured too, for trace/trace.h.
} EngineOptions;

// The function whose turn has come.
typedef struct {
  NodeId base; // The value is NO_NODE once every function has had its turn.
  ContextSize size;
  double added_size; // The size that its earlier turns inlined.
} FunctionTurn;

typedef struct {
  Profile *profile;
  CandidateTable candidates;
  CountDistribution distribution; // The input's line counts, from which percentiles are read.
  EngineOptions options;
  RunOutcome outcome;
  NodeProgress *nodes;        // By NodeId, for the `input_nodes` that were there at the start.
  InputPosition *positions;   // By NodeId, likewise.
  UnaskedSize *unasked_sizes; // By NodeId, likewise, but NULL without the option `size_unasked`.
  size_t input_nodes;
  VEC(ForbiddenCall) forbidden;
  FunctionProgress *functions; // By NameId.
  FunctionNodes contexts;      // Each function's nodes, in the input's breadth-first order, as LLVM folds them.
  NameIds turns;               // The top-down order, with repeated turns appended.
  size_t next_turn;
  NameIds prompt_turns;           // A stack of functions to decide again before the order goes on.
  NodeId base;                    // The base of the function being grown.
  VEC(CandidateParent) unoffered; // The base or inlined nodes whose calls are yet to be offered.
  uint64_t dropped_samples_before, dropped_heads_before; // What the profile had dropped before the run.
  bool summary_was_pinned; // The input's summary was SUMMARY_PINNED, so the run leaves it alone.
} Engine;

// A breadth-first walk over the calls below each base. To save memory, it discards the calls that it has yielded. A
// zeroed walk is at the start.
typedef struct {
  NodeIds bases;
  size_t next_base;
  InlineCandidates calls;
  size_t next;
} CandidateWalk;

// Gathers the facts about the input. `sizes` may be NULL, and belongs to the engine from then on. Call engine_free even
// after a failure.
bool engine_open(Engine *engine, Profile *profile, BinarySizes *sizes);
// Yields the next call of the input, so that a policy can study them all before engine_start. Sets `out` to NULL at the
// end.
bool engine_walk_calls(Engine *engine, CandidateWalk *walk, const InlineCandidate **out);
void candidate_walk_free(CandidateWalk *walk);
// Sets the options, and computes the order of turns.
bool engine_start(Engine *engine, EngineOptions options);

// Gives functions their turns, and folds their contexts, until one has a base to grow.
bool engine_next_function(Engine *engine, FunctionTurn *out);
// Appends the calls that are yet to be offered: the base's at the start of a turn, and later those of each callee that
// was inlined.
bool engine_offer(Engine *engine, InlineCandidates *out);
// Records the decision on a call that this turn offered. `fate` is one of FATE_INLINED to FATE_BLOCKED.
bool engine_decide(Engine *engine, const InlineCandidate *call, Fate fate);

// What became of a node of the input. If it was merged into another node before being decided, `*decided` is set to
// that node, and otherwise to `id`.
Fate engine_fate(const Engine *engine, NodeId id, NodeId *decided);
// Like engine_fate, but for a gap it returns what was decided about the call, and never FATE_GAP.
Fate engine_decision(const Engine *engine, NodeId id, NodeId *decided);
// Does not touch the profile, which may have been freed already.
void engine_free(Engine *engine);

#endif
