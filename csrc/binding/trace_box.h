// The userdata that Lua calls a trace: the record of one run of the pre-inliner. trace.c has its methods, and
// explanations.c reads it for `--explain`.
#ifndef PREINLINE_BINDING_TRACE_BOX_H
#define PREINLINE_BINDING_TRACE_BOX_H

#include "binding/common/boundary.h"
#include "trace/differences.h"
#include "trace/groups.h"

#define TRACE_TYPE "preinline.Trace"

// Its user value is the input. The box also owns the C memory of its methods' results, so an error leaks nothing.
typedef struct {
  Trace trace;
  bool finished;
  size_t name_count;          // The limit of the input's NameIds.
  uint64_t *entries;          // By NodeId: each context's entry count. NULL until it is needed.
  InputTree tree;             // Empty until it is needed.
  NameIds functions;          // The names that occur in the input's contexts.
  ContextSelection selection; // The contexts that `select` chose.
  CallGroups calls;           // The result of `group`.
  Traces compared;            // The traces of the latest `differences`, with this one first.
  RunDifferences differences; // The result of that comparison.
} TraceBox;

// Returns the trace at `index`. `finished` says whether the caller is one for after trace:finish or for before it, and
// a call at the wrong time raises.
TraceBox *check_trace(lua_State *L, int index, bool finished);
// Returns the call at `index`, from 0, among those that trace:group ranked. Raises if there is none.
CallGroup check_call_group(lua_State *L, const TraceBox *box, uint64_t index);

#endif
