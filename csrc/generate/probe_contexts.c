#include "generate/probe_contexts.h"

#include "generate/call_probes.h"
#include "profile/builder.h"
#include "profile/profile.h"

typedef struct {
  FunctionId function;
  uint32_t probe;
} Call;

static bool describe_frames(ProbeContexts *contexts) {
  const ContextCounters *counters = contexts->counters;
  const ProbeMap *map = &contexts->map;
  contexts->facts = new_array(FrameFacts, map->frames.count);
  for (size_t i = 0; contexts->facts && i < map->frames.count; i++) {
    const ProbeDescriptor *found = probes_descriptor(&counters->profiled->binary->probes, map->frames.items[i].guid);
    if (!found)
      continue;
    NameId name = names_intern_clipped(&counters->profile->names, (Span){found->name, found->name + found->length});
    if (!name)
      return false;
    contexts->facts[i] = (FrameFacts){found->checksum, name};
  }
  return contexts->facts != NULL;
}

bool probe_contexts_open(ProbeContexts *contexts, ContextCounters *counters, Functions *functions, Error *error) {
  contexts->counters = counters;
  contexts->functions = functions;
  return (probe_map_build(&contexts->map, counters, functions) || fail_memory(error)) &&
         (!counters->settings->mends || call_probes_restore(&contexts->map, counters, functions, error)) &&
         ((describe_frames(contexts) && tail_calls_gather(&contexts->tail_calls, counters, functions)) ||
          fail_memory(error));
}

void probe_contexts_free(ProbeContexts *contexts) {
  probe_map_free(&contexts->map);
  tail_calls_free(&contexts->tail_calls);
  free(contexts->facts);
  map_free(&contexts->calls);
  vec_free(&contexts->outer);
  vec_free(&contexts->callers);
  vec_free(&contexts->trail);
}

static bool describe_call(ProbeContexts *contexts, uint64_t address, Call *out) {
  uint64_t known = map_get(&contexts->calls, address);
  bool is_new = !known;
  if (is_new)
    known = map_key(functions_at(contexts->functions, address), probe_map_call_at(&contexts->map, address) + 2);
  *out = (Call){(FunctionId)(known >> 32), (uint32_t)known - 2};
  return !is_new || map_put(&contexts->calls, address, known);
}

// The add_ functions append frames from the inside out. They clear `goes_on` where the context is cut.

static bool add_frame(const ProbeContexts *contexts, uint32_t frame, uint32_t site, CallerFrames *out, bool *goes_on) {
  NameId name = contexts->facts[frame].name;
  *goes_on = name && site;
  return !*goes_on || vec_push(out, (CallerFrame){site_make(site, 0), name});
}

static bool add_inliners(const ProbeContexts *contexts, uint32_t frame, CallerFrames *out, bool *goes_on) {
  const ProbeFrame *frames = contexts->map.frames.items;
  for (; *goes_on && frames[frame].parent != frame; frame = frames[frame].parent)
    if (!add_frame(contexts, frames[frame].parent, frames[frame].site, out, goes_on))
      return false;
  return true;
}

static bool add_call(ProbeContexts *contexts, uint64_t address, Call *call, bool *goes_on) {
  if (!describe_call(contexts, address, call))
    return false;
  *goes_on &= call->probe != NO_PROBE;
  if (!*goes_on)
    return true;
  const MappedProbe *probe = &contexts->map.probes.items[call->probe];
  return add_frame(contexts, probe->frame, site_line(probe->site), &contexts->outer, goes_on) &&
         add_inliners(contexts, probe->frame, &contexts->outer, goes_on);
}

static bool find_outer_frames(ProbeContexts *contexts, ContextKey key, FunctionId function) {
  const ContextCounters *counters = contexts->counters;
  contexts->key = key;
  contexts->function = function;
  contexts->outer.count = 0;
  bool ok = true, goes_on = true;
  for (const StackFrame *frame;
       ok && goes_on && offset_is_internal((frame = stacks_top(&counters->contexts, key))->call); key = frame->outer) {
    uint64_t address = profiled_address(counters->profiled, frame->call);
    Chain chain;
    Call call = {0};
    ok = tail_calls_between(&contexts->tail_calls, address, function, &chain);
    while (ok && chain.count)
      ok = add_call(contexts, chain.jumps[--chain.count], &call, &goes_on);
    ok = ok && add_call(contexts, address, &call, &goes_on);
    function = call.function;
  }
  return ok;
}

bool probe_contexts_find(ProbeContexts *contexts, ContextKey key, const MappedProbe *probe, NodeId *out) {
  Profile *profile = contexts->counters->profile;
  const GenerationSettings *settings = contexts->counters->settings;
  FrameFacts facts = contexts->facts[probe->frame];
  *out = NO_NODE;
  if (!facts.name)
    return true;
  CallerFrames *callers = &contexts->callers, *outer = &contexts->outer;
  callers->count = 0;
  bool goes_on = true;
  if (((key != contexts->key || probe->function != contexts->function) &&
       !find_outer_frames(contexts, key, probe->function)) ||
      !add_inliners(contexts, probe->frame, callers, &goes_on) ||
      (goes_on && !vec_append(callers, outer->items, outer->count)))
    return false;
  context_reverse(callers, 0);
  if (settings->with_contexts)
    context_shorten(callers, settings->shortening);
  *out = context_from_frames(profile, callers, facts.name, &contexts->trail);
  if (!*out)
    return false;

  // Without contexts the inliners are records too, since totals include their inlinees.
  uint32_t frame = probe->frame;
  const ProbeFrame *frames = contexts->map.frames.items;
  for (NodeId id = *out; id != ROOT; id = node_at(profile, id)->parent, frame = frames[frame].parent) {
    Node *node = node_at(profile, id);
    node->state |= STATE_RAW;
    node->checksum = contexts->facts[frame].checksum;
    if (settings->with_contexts) {
      node->attributes |= frames[frame].parent != frame ? ATTRIBUTE_WAS_INLINED : 0;
      break;
    }
  }
  return true;
}
