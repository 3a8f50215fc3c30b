#include "verify/annotation.h"

#include "verify/marks.h"

double annotation_count(Annotation *annotation, InlineStackId stack, Site site, NameId callee) {
  const RebuiltCode *rebuilt = annotation->rebuilt;
  CountOrigin origin = annotation->by_stack[stack];
  if (!origin.node)
    return UNKNOWN_COUNT;
  NodeId context = callee ? profiled_calls_child(&rebuilt->profiled, origin.node, site, callee) : NO_NODE;
  // With lines, the loader gives no weight to a call that the profile has as an inlinee.
  if (context)
    return rebuilt->profile->probe_based ? origin.share * (double)rebuilt->entries[context] : UNKNOWN_COUNT;
  if (annotation->loaded != origin.node) {
    annotation->out_of_memory |= !node_load(rebuilt->profile, origin.node, &annotation->samples);
    annotation->loaded = origin.node;
  }
  const Sample *sample = annotation->out_of_memory
                             ? NULL
                             : samples_find(&annotation->samples, site, callee ? SAMPLE_TARGET : SAMPLE_LINE, callee);
  return sample ? origin.share * (double)sample->count : UNKNOWN_COUNT;
}

// The loader gives a copy the record of its context. The ordinary inliner gives it the call's share of the base's
// counts.
static CountOrigin origin_of(Annotation *annotation, const InlineStack *stack) {
  const RebuiltCode *rebuilt = annotation->rebuilt;
  const RebuiltFunction *use = &rebuilt->functions[stack->function];
  CountOrigin caller = annotation->by_stack[stack->parent];
  if (!use->name || rebuilt->is_stale[use->name] || (stack->parent && !caller.node))
    return (CountOrigin){0};
  NodeId base = profiled_calls_child(&rebuilt->profiled, ROOT, 0, use->name);
  if (!stack->parent)
    return (CountOrigin){base, 1};
  NodeId context = profiled_calls_child(&rebuilt->profiled, caller.node, stack->site, use->name);
  if (context)
    return (CountOrigin){context, caller.share};
  double calls = annotation_count(annotation, stack->parent, stack->site, use->name);
  double entry = base ? (double)rebuilt->entries[base] : 0;
  return calls > 0 && entry > 0 ? (CountOrigin){base, calls < entry ? calls / entry : 1} : (CountOrigin){0};
}

// The ordinary inliner takes a copy's share away from the out-of-line copy, which leaves that with unknown counts.
static bool forget_divided_bases(Annotation *annotation) {
  const RebuiltCode *rebuilt = annotation->rebuilt;
  bool *is_divided = new_array(bool, rebuilt->stacks.count);
  if (!is_divided)
    return false;
  for (InlineStackId id = 1; id < rebuilt->stacks.count; id++) {
    const InlineStack *stack = &rebuilt->stacks.items[id];
    NodeId node = annotation->by_stack[id].node;
    if (stack->parent && !(node && is_marked_call(node_at(rebuilt->profile, node))))
      is_divided[annotation->tops[stack->function]] = true;
  }
  for (InlineStackId id = 1; id < rebuilt->stacks.count; id++) {
    InlineStackId parent = rebuilt->stacks.items[id].parent;
    is_divided[id] |= parent && is_divided[parent];
    annotation->by_stack[id].node = is_divided[id] ? NO_NODE : annotation->by_stack[id].node;
  }
  free(is_divided);
  return true;
}

bool annotation_open(Annotation *annotation, const RebuiltCode *rebuilt) {
  *annotation = (Annotation){.rebuilt = rebuilt,
                             .by_stack = new_array(CountOrigin, rebuilt->stacks.count),
                             .tops = new_array(InlineStackId, rebuilt->catalog->functions.count)};
  if (!annotation->by_stack || !annotation->tops)
    return false;
  for (InlineStackId id = 1; id < rebuilt->stacks.count; id++) {
    const InlineStack *stack = &rebuilt->stacks.items[id];
    annotation->by_stack[id] = origin_of(annotation, stack);
    if (!stack->parent && stack->function)
      annotation->tops[stack->function] = id;
  }
  return forget_divided_bases(annotation) && !annotation->out_of_memory;
}

void annotation_free(Annotation *annotation) {
  free(annotation->by_stack);
  free(annotation->tops);
  vec_free(&annotation->samples);
}
