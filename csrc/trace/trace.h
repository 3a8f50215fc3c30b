// Records what one pre-inliner run did with each context of its input, for `--explain`, the report and `compare`. That
// result is the context's fate (inline/engine.h). A run moves and merges contexts, so `input` must show the
// profile as it was before the run, with the same NodeIds. The policy is the Lua script that decides each call, and a
// call is offered when the policy is asked about it. A function declared here returns false only when memory runs out.
#ifndef PREINLINE_TRACE_TRACE_H
#define PREINLINE_TRACE_TRACE_H

#include "inline/engine.h"

// One question to the policy, with the call's figures as the policy saw them. The fields are InlineCandidate's.
typedef struct {
  uint64_t count;
  double size;
  NodeId node;
  NameId root;
  uint64_t kept_at : 48; // The offset of the whole call in `Trace.kept_calls`, if it was kept.
  uint8_t size_from;
  bool gap;
} TracedDecision;

// What became of one node of the input.
typedef struct {
  NodeId decider;    // The node that it was merged into before being decided, or else the node itself.
  uint32_t decision; // The number of the last decision about this very node, from 1, or 0 if there was none.
  NameId root;       // The function that the call would be inlined into, if it was offered or is FATE_BUDGET.
  uint32_t size;     // For a call that was never offered, its size when it was merged into the callee's own record.
  uint8_t size_from; // The SizeSource of `size`.
  uint8_t fate;      // The result of engine_fate.
  uint8_t call_fate; // The result of engine_decision, which differs only for a context with no samples.
} TracedNode;

typedef struct {
  TracedNode *nodes; // By NodeId.
  size_t node_count;
  VEC(TracedDecision) decisions; // In the order in which the policy was asked.
  Bytes kept_calls;              // Whole calls, packed.
} Trace;

bool trace_open(Trace *trace, const Profile *input);
// Records that the policy is asked about a call. If `keeps_call` is set, trace_kept_call can return all of it.
bool trace_add(Trace *trace, const InlineCandidate *call, bool keeps_call);
InlineCandidate trace_kept_call(const Trace *trace, uint32_t number);
// Copies the fates from a finished run, which the trace can then outlive.
void trace_finish(Trace *trace, const Engine *engine);
void trace_free(Trace *trace);

// Whether a fate results from asking the policy.
static inline bool fate_is_answer(Fate fate) {
  return fate_is_marked(fate) || fate == FATE_DECLINED || fate == FATE_FORBIDDEN || fate == FATE_BLOCKED;
}

// Whether a fate is that of a call which the policy was never asked about.
static inline bool fate_is_unasked(Fate fate) {
  return fate == FATE_BUDGET || fate == FATE_CALLEE_FIRST || fate == FATE_PARENT_EMPTY;
}

// The number of the decision about the node's decider, or 0 if there was none.
static inline uint32_t trace_decision_for(const Trace *trace, NodeId id) {
  return trace->nodes[trace->nodes[id].decider].decision;
}

// Decisions are numbered from 1.
static inline const TracedDecision *trace_decision(const Trace *trace, uint32_t number) {
  return &trace->decisions.items[number - 1];
}

#endif
