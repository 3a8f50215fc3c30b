// Finds the record that a probe belongs in, under the calls of a key.
#ifndef PREINLINE_GENERATE_PROBE_CONTEXTS_H
#define PREINLINE_GENERATE_PROBE_CONTEXTS_H

#include "generate/probe_map.h"
#include "generate/tail_calls.h"

// What the descriptor of a frame's function says.
typedef struct {
  uint64_t checksum;
  NameId name; // NO_NAME if it has none.
} FrameFacts;

typedef struct {
  ContextCounters *counters;
  const Functions *functions;
  ProbeMap map;
  TailCalls tail_calls;
  FrameFacts *facts; // Of each frame.
  Map calls;         // By address: its function, and 2 more than its call probe.
  ContextKey key;    // These two are what `outer` was made for.
  FunctionId function;
  CallerFrames outer, callers;
  NodeIds trail;
} ProbeContexts;

// It starts zeroed. Free it even after a failure.
bool probe_contexts_open(ProbeContexts *contexts, ContextCounters *counters, Functions *functions, Error *error);
void probe_contexts_free(ProbeContexts *contexts);

// Makes the node, and gives it a record and its checksum. NO_NODE if the probe's function has no descriptor.
// Fails only when memory runs out.
bool probe_contexts_find(ProbeContexts *contexts, ContextKey key, const MappedProbe *probe, NodeId *out);

#endif
