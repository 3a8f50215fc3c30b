// Keeps the trace of a pre-inliner run, from which `--explain`, the report and `compare` tell why a call was or was not
// inlined. During the run it logs each call that the policy, the Lua script that decides, is asked about. At the end it
// copies each input context's fate (what the run did with it) out of the engine, and links contexts that were merged to
// the one that was decided for them.
#include "trace/trace.h"

bool trace_open(Trace *trace, const Profile *input) {
  TracedNode *nodes = new_array(TracedNode, input->nodes.count);
  *trace = (Trace){.nodes = nodes, .node_count = nodes ? input->nodes.count : 0};
  return nodes;
}

bool trace_add(Trace *trace, const InlineCandidate *call) {
  TracedDecision decision = {call->count, call->size, call->node, call->root, call->size_from, call->gap};
  if (!vec_push(&trace->decisions, decision))
    return false;
  trace->nodes[call->node].decision = (uint32_t)trace->decisions.count;
  return true;
}

// The root for the calls of `caller`: the function that they would have been inlined into. If `caller` was inlined,
// that is the root of its own call. Otherwise `caller` was merged into its function's own record, and that function is
// the root.
static NameId root_below(const Trace *trace, const Profile *input, const Engine *engine, NodeId caller) {
  NodeId decider;
  bool inlined = fate_is_marked(engine_decision(engine, caller, &decider));
  uint32_t number = inlined ? trace->nodes[decider].decision : 0;
  return number ? trace_decision(trace, number)->root : node_at(input, caller)->name;
}

void trace_finish(Trace *trace, const Profile *input, const Engine *engine) {
  for (NodeId id = ROOT + 1; id < trace->node_count; id++) {
    TracedNode *node = &trace->nodes[id];
    NodeId decider;
    node->fate = (uint8_t)engine_fate(engine, id, &node->decider);
    node->call_fate = node->fate == FATE_GAP ? (uint8_t)engine_decision(engine, id, &decider) : node->fate;
    uint32_t number = trace_decision_for(trace, id);
    if (node->fate == FATE_BUDGET)
      node->root = root_below(trace, input, engine, engine->positions[node->decider].parent);
    else if (number)
      node->root = trace_decision(trace, number)->root;
    if (engine->unasked_sizes) {
      node->size = (uint32_t)count_min(engine->unasked_sizes[node->decider].bytes, UINT32_MAX);
      node->size_from = (uint8_t)engine->unasked_sizes[node->decider].source;
    }
  }
}

void trace_free(Trace *trace) {
  free(trace->nodes);
  vec_free(&trace->decisions);
  *trace = (Trace){0};
}
