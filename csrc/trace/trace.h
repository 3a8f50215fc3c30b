// What one run made of each context of its input. A run moves and merges contexts, so `input` is always a profile as
// it was before: a clone, or the one that was cloned. Functions that return bool fail only when memory runs out.
#ifndef PREINLINE_TRACE_TRACE_H
#define PREINLINE_TRACE_TRACE_H

#include "inline/engine.h"

// A call as the policy saw it.
typedef struct {
  uint64_t count;
  double size;
  NodeId node;
  NameId root;
  uint32_t depth;
  uint8_t size_from;
  bool gap;
} TracedDecision;

typedef struct {
  NodeId decider;    // The node that was decided in its place, or itself.
  uint32_t decision; // The last one about this very node, counted from 1; 0 for none.
  NameId root;       // The function being grown when it was asked about, or whose budget ran out first.
  uint32_t size;     // Of a call that was never asked about, where it was folded,
  uint8_t size_from; // and its SizeSource.
  uint8_t fate;      // As from engine_fate,
  uint8_t call_fate; // and from engine_decision.
} TracedNode;

typedef struct {
  TracedNode *nodes; // By NodeId.
  size_t node_count;
  VEC(TracedDecision) decisions; // In the order of asking.
} Trace;

bool trace_open(Trace *trace, const Profile *input);
bool trace_add(Trace *trace, const InlineCandidate *call);
// Takes the fates from a finished run, which the trace can then outlive.
void trace_finish(Trace *trace, const Profile *input, const Engine *engine);
void trace_free(Trace *trace);

// Whether the policy was asked.
static inline bool fate_is_answer(Fate fate) {
  return fate_is_marked(fate) || fate == FATE_DECLINED || fate == FATE_FORBIDDEN || fate == FATE_BLOCKED;
}

static inline bool fate_is_unasked(Fate fate) {
  return fate == FATE_BUDGET || fate == FATE_CALLEE_FIRST || fate == FATE_PARENT_EMPTY;
}

// The number of the decision about the node, or about the one in its place; 0 for none.
static inline uint32_t trace_decision_for(const Trace *trace, NodeId id) {
  return trace->nodes[trace->nodes[id].decider].decision;
}

static inline const TracedDecision *trace_decision(const Trace *trace, uint32_t number) {
  return &trace->decisions.items[number - 1];
}

#endif
