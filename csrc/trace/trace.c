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

// A call is kept as its 32-bit words in ULEB128. Most are small, so that takes less than half of its size.
enum { CALL_WORDS = sizeof(InlineCandidate) / sizeof(uint32_t) };

static bool keep_call(Bytes *kept, const InlineCandidate *call) {
  uint32_t words[CALL_WORDS];
  memcpy(words, call, sizeof words);
  if (!vec_reserve(kept, (size_t)CALL_WORDS * ULEB_MAX_BYTES))
    return false;
  uint8_t *end = kept->items + kept->count;
  for (size_t i = 0; i < CALL_WORDS; i++)
    end = uleb_put(end, words[i]);
  kept->count = (size_t)(end - kept->items);
  return true;
}

InlineCandidate trace_kept_call(const Trace *trace, uint32_t number) {
  const uint8_t *at = trace->kept_calls.items + trace_decision(trace, number)->kept_at;
  uint32_t words[CALL_WORDS];
  for (size_t i = 0; i < CALL_WORDS; i++)
    words[i] = (uint32_t)uleb_get(&at);
  InlineCandidate call;
  memcpy(&call, words, sizeof call);
  return call;
}

bool trace_add(Trace *trace, const InlineCandidate *call, bool keeps_call) {
  TracedDecision decision = {call->count,     call->size, call->node, call->root, trace->kept_calls.count,
                             call->size_from, call->gap};
  if ((keeps_call && !keep_call(&trace->kept_calls, call)) || !vec_push(&trace->decisions, decision))
    return false;
  trace->nodes[call->node].decision = (uint32_t)trace->decisions.count;
  return true;
}

// The root for the calls of `caller`: the function that they would have been inlined into. If `caller` was inlined,
// that is the root of its own call. Otherwise `caller` was merged into its function's own record, and that function is
// the root.
static NameId root_below(const Trace *trace, const Engine *engine, NodeId caller) {
  NodeId decider;
  bool inlined = fate_is_marked(engine_decision(engine, caller, &decider));
  uint32_t number = inlined ? trace->nodes[decider].decision : 0;
  return number ? trace_decision(trace, number)->root : node_at(engine->profile, caller)->name;
}

void trace_finish(Trace *trace, const Engine *engine) {
  for (NodeId id = ROOT + 1; id < trace->node_count; id++) {
    TracedNode *node = &trace->nodes[id];
    NodeId decider;
    node->fate = (uint8_t)engine_fate(engine, id, &node->decider);
    node->call_fate = node->fate == FATE_GAP ? (uint8_t)engine_decision(engine, id, &decider) : node->fate;
    uint32_t number = trace_decision_for(trace, id);
    if (node->fate == FATE_BUDGET)
      node->root = root_below(trace, engine, engine->positions[node->decider].parent);
    else if (number)
      node->root = trace_decision(trace, number)->root;
    if (engine->unasked_sizes) {
      node->size = engine->unasked_sizes[node->decider].bytes;
      node->size_from = (uint8_t)engine->unasked_sizes[node->decider].source;
    }
  }
}

void trace_free(Trace *trace) {
  free(trace->nodes);
  vec_free(&trace->decisions);
  vec_free(&trace->kept_calls);
  *trace = (Trace){0};
}
