// Turns counts of address ranges and branches into the records of a probe-based profile, by the rules of llvm-profgen.
// A pseudo-probe marks a basic block or a call, and its count is the sum of the ranges that hold its address. A profile
// stores a probe as a line, with the probe's index as the line number.
//
// The first half of the file finds a probe's record. A counter's key stands for its calling context, and is a stack of
// call addresses. Each address is expanded to the inline stack of its call probe, any frames lost to tail calls are put
// back (tail_calls.h), and the probe's own inline stack is appended. The second half goes through the counters one key
// at a time, and adds the probes' counts and the branches' call targets to those records.
#include "records/probe_map.h"
#include "records/records.h"
#include "records/tail_calls.h"

// What the generator knows about one frame, that is, one function or inlined copy in the probes' inline tree.
typedef struct {
  uint64_t checksum; // The CFG checksum from the function's probe descriptor.
  NameId name;       // NO_NAME if the function has no descriptor.
  // find_record caches the frame's record in `node`. That is valid under the context `key`, for the frame's probes that
  // lie in the machine code of `function`.
  NodeId node;
  ContextKey key;
  BinaryFunctionId function;
  bool is_counted; // The frame is listed in `counted`.
} FrameState;

// The function that holds a call instruction, and the call's probe or NO_PROBE.
typedef struct {
  BinaryFunctionId function;
  uint32_t probe;
} StackCall;

typedef struct {
  ContextCounters *counters;
  FunctionTable *functions;
  ProfileBuilder builder;
  RecordStats *stats;
  ProbeMap map;
  TailCallGraph tail_calls;
  NameId *callees;       // The callee of each address pair, or NO_NAME.
  ProbeSpan *spans;      // For each pair, a range's probes, or in `first` a branch's call probe.
  uint64_t *counts;      // The count of each probe under the current key.
  FrameState *frames;    // One for each frame of the map.
  VEC(uint32_t) counted; // The frames that have a probe with a count under the current key.
  Map calls;             // A cache for describe_call.
  // `outer` caches the result of find_outer_frames for `key` and `function`. `callers` and `trail` are scratch space.
  ContextKey key;
  BinaryFunctionId function;
  CallerFrames outer, callers;
  NodeIds trail;
} ProbeGenerator;

// Looks up each frame's name and checksum. This and the other functions here that take no Error fail only when memory
// runs out.
static bool describe_frames(ProbeGenerator *g) {
  for (size_t i = 0; i < g->map.frames.count; i++) {
    const ProbeDescriptor *found =
        probes_descriptor(&g->counters->profiled->binary->probes, g->map.frames.items[i].guid);
    if (!found)
      continue;
    g->frames[i].checksum = found->checksum;
    g->frames[i].name =
        names_intern_clipped(&g->builder.profile->names, (Span){found->name, found->name + found->length});
    if (!g->frames[i].name)
      return false;
  }
  return true;
}

// Looks up a call's address, through a cache. The probe is stored plus 2, so that no entry is 0 even for NO_PROBE.
static bool describe_call(ProbeGenerator *g, uint64_t address, StackCall *out) {
  uint64_t known = map_get(&g->calls, address);
  bool is_new = !known;
  if (is_new)
    known = map_key(function_id_at(g->functions, address), probe_map_call_at(&g->map, address) + 2);
  *out = (StackCall){(BinaryFunctionId)(known >> 32), (uint32_t)known - 2};
  return !is_new || map_put(&g->calls, address, known);
}

// The append_ functions add caller frames from the innermost outwards. They clear `is_unbroken` at a frame that has no
// name or no call probe, which cuts off that frame and all its callers.

static bool append_frame(const ProbeGenerator *g, uint32_t frame, uint32_t site, CallerFrames *out, bool *is_unbroken) {
  NameId name = g->frames[frame].name;
  *is_unbroken = name && site;
  return !*is_unbroken || vec_push(out, (CallerFrame){site_make(site, 0), name});
}

// Appends the functions that the frame is inlined into.
static bool append_inliners(const ProbeGenerator *g, uint32_t frame, CallerFrames *out, bool *is_unbroken) {
  const ProbeFrame *frames = g->map.frames.items;
  for (; *is_unbroken && frames[frame].parent != frame; frame = frames[frame].parent)
    if (!append_frame(g, frames[frame].parent, frames[frame].site, out, is_unbroken))
      return false;
  return true;
}

// Appends the whole inline stack of a call instruction to `outer`.
static bool append_call(ProbeGenerator *g, uint64_t address, StackCall *call, bool *is_unbroken) {
  if (!describe_call(g, address, call))
    return false;
  *is_unbroken &= call->probe != NO_PROBE;
  if (!*is_unbroken)
    return true;
  const MappedProbe *probe = &g->map.probes.items[call->probe];
  return append_frame(g, probe->frame, site_line(probe->site), &g->outer, is_unbroken) &&
         append_inliners(g, probe->frame, &g->outer, is_unbroken);
}

// Fills `outer` with the frames of the key's stack, innermost first. `function` is the one that was running under that
// stack, from which tail calls are traced back to the innermost call.
static bool find_outer_frames(ProbeGenerator *g, ContextKey key, BinaryFunctionId function) {
  const ContextCounters *counters = g->counters;
  g->key = key;
  g->function = function;
  g->outer.count = 0;
  bool ok = true, is_unbroken = true;
  for (const StackFrame *frame;
       ok && is_unbroken && offset_is_internal((frame = stacks_top(&counters->contexts, key))->call);
       key = frame->outer) {
    uint64_t address = profiled_address(counters->profiled, frame->call);
    TailCallChain chain;
    StackCall call = {0};
    ok = tail_calls_between(&g->tail_calls, address, function, &chain);
    while (ok && chain.count)
      ok = append_call(g, chain.jumps[--chain.count], &call, &is_unbroken);
    ok = ok && append_call(g, address, &call, &is_unbroken);
    function = call.function;
  }
  return ok;
}

// Sets `*out` to the record of the probe under the key, which is created if need be and gets its checksum. The result
// is NO_NODE if the probe's function has no descriptor.
static bool make_record(ProbeGenerator *g, ContextKey key, const MappedProbe *probe, NodeId *out) {
  Profile *profile = g->counters->profile;
  const GenerationSettings *settings = g->counters->settings;
  NameId name = g->frames[probe->frame].name;
  *out = NO_NODE;
  if (!name)
    return true;
  CallerFrames *callers = &g->callers, *outer = &g->outer;
  callers->count = 0;
  bool is_unbroken = true;
  if (((key != g->key || probe->function != g->function) && !find_outer_frames(g, key, probe->function)) ||
      !append_inliners(g, probe->frame, callers, &is_unbroken) ||
      (is_unbroken && !vec_append(callers, outer->items, outer->count)))
    return false;
  context_reverse(callers, 0);
  if (settings->with_contexts)
    context_shorten(callers, settings->shortening);
  *out = context_from_frames(profile, callers, name, &g->trail);
  if (!*out)
    return false;

  // The probe's node gets a record and its checksum. With contexts that is all. Without contexts the profile will be
  // nested, so the loop goes on to do the same for each function that the probe is inlined into.
  uint32_t frame = probe->frame;
  const ProbeFrame *frames = g->map.frames.items;
  for (NodeId id = *out; id != ROOT; id = node_at(profile, id)->parent, frame = frames[frame].parent) {
    Node *node = node_at(profile, id);
    node->state |= STATE_HAS_RECORD;
    node->checksum = g->frames[frame].checksum;
    if (settings->with_contexts) {
      node->attributes |= frames[frame].parent != frame ? ATTRIBUTE_WAS_INLINED : 0;
      break;
    }
  }
  return true;
}

// Builds the probe map and the tail call graph, and looks up the probes and the callee of each address pair once.
static bool open_generator(ProbeGenerator *g, Error *error) {
  ContextCounters *counters = g->counters;
  ProbeMap *map = &g->map;
  if (!probe_map_build(map, counters, g->functions))
    return fail_memory(error);
  // llvm-profgen does not recover missing call probes, so that is done only if its results are being corrected.
  if (counters->settings->mends && !probe_map_restore_calls(map, counters, g->functions, error))
    return false;

  g->spans = new_array(ProbeSpan, counters->pairs.count);
  g->counts = new_array(uint64_t, map->probes.count);
  g->frames = new_array(FrameState, map->frames.count);
  if (!g->spans || !g->counts || !g->frames || !vec_reserve(&g->counted, map->frames.count) || !describe_frames(g) ||
      !tail_calls_build(&g->tail_calls, counters, g->functions) ||
      !(g->callees = function_table_callees(g->functions, counters)))
    return fail_memory(error);
  bool has_calls = false, has_call_probes = false;
  for (size_t i = 0; i < counters->pairs.count; i++) {
    const AddressPair *pair = &counters->pairs.items[i];
    g->spans[i] = pair->is_range ? probe_map_between(map, pair->from, pair->to)
                                 : (ProbeSpan){.first = probe_map_call_at(map, pair->from)};
    has_calls |= pair->from && g->callees[i];
    has_call_probes |= !pair->is_range && g->spans[i].first != NO_PROBE;
  }
  g->stats->lacks_call_probes = has_calls && !has_call_probes;
  g->stats->exceeds_probe_limit = probe_map_highest_index(map) > MAX_LINE_OFFSET;
  return true;
}

static void free_generator(ProbeGenerator *g) {
  probe_map_free(&g->map);
  tail_calls_free(&g->tail_calls);
  map_free(&g->calls);
  vec_free(&g->outer);
  vec_free(&g->callers);
  vec_free(&g->trail);
  builder_free(&g->builder);
  free(g->callees);
  free(g->spans);
  free(g->counts);
  free(g->frames);
  vec_free(&g->counted);
}

// Does what make_record does, but reuses the frame's last record while the key and the function stay the same.
static bool find_record(ProbeGenerator *g, ContextKey key, const MappedProbe *probe, NodeId *out) {
  FrameState *frame = &g->frames[probe->frame];
  if (!frame->node || frame->key != key || frame->function != probe->function) {
    if (!make_record(g, key, probe, &frame->node))
      return false;
    frame->key = key;
    frame->function = probe->function;
  }
  *out = frame->node;
  return true;
}

// Adds a count to a probe's line and to the record's total.
static bool add_line(ProbeGenerator *g, NodeId id, Site site, uint64_t count) {
  builder_add_record(&g->builder, id, count, 0);
  return records_add_line(&g->builder, id, site, count);
}

// Returns whether the function of a range has any probe; they may all have been optimised away. A split-off fragment is
// judged by its function, since it may have no probes of its own.
static bool has_probes(const ProbeGenerator *g, const AddressPair *range) {
  uint64_t start = profiled_split_from(g->counters->profiled, range->from);
  const FunctionRange *function = function_range_at(g->functions, start ? start : range->from);
  ProbeSpan span = function ? probe_map_between(&g->map, function->start, function->end - 1) : (ProbeSpan){0};
  return span.first != span.end;
}

// Adds each range's count to the probes in it. With contexts only block probes count here, because add_calls counts the
// call probes from the branches.
static void count_probes(ProbeGenerator *g, CounterGroup group) {
  const ProbeMap *map = &g->map;
  bool with_calls = !g->counters->settings->with_contexts;
  for (const PairCounter *counter = group.at; counter < group.end; counter++) {
    const AddressPair *pair = &g->counters->pairs.items[counter->pair];
    if (!pair->is_range)
      continue;
    ProbeSpan span = g->spans[counter->pair];
    g->stats->all = count_sum(g->stats->all, counter->count);
    if (span.first == span.end && !has_probes(g, pair))
      g->stats->unplaced = count_sum(g->stats->unplaced, counter->count);
    for (; span.first < span.end; span.first++) {
      uint32_t id = map->placed.items[span.first].probe;
      const MappedProbe *probe = &map->probes.items[id];
      if (probe->type != PROBE_BLOCK && !with_calls)
        continue;
      g->counts[id] = count_add(g->counts[id], counter->count, &g->builder.profile->account.saturated);
      if (!g->frames[probe->frame].is_counted)
        g->counted.items[g->counted.count++] = probe->frame;
      g->frames[probe->frame].is_counted = true;
    }
  }
}

// If the frame is an inlinee, adds its entry count to the caller's line and call target. No branch counts an inlined
// call, so the entry probe has to.
static bool add_inlined_call(ProbeGenerator *g, NodeId id, uint32_t frame, uint64_t count) {
  Profile *profile = g->builder.profile;
  const Node *node = node_at(profile, id);
  uint32_t inliner = g->map.frames.items[frame].parent;
  if (inliner == frame || node->parent == ROOT)
    return true;
  node_at(profile, node->parent)->checksum = g->frames[inliner].checksum;
  return add_line(g, node->parent, node->site, count) &&
         records_add_target(&g->builder, node->parent, node->site, node->name, count);
}

// Moves the counts of the probes in `first`'s frame into a record. A frame's code can lie in several functions of the
// binary, which may have different records, so only the counts in `first`'s function move. Every other probe of the
// frame gets a line with a count of 0, since clang takes a missing probe as unknown and not as cold.
static bool add_blocks(ProbeGenerator *g, ContextKey key, const MappedProbe *first) {
  const ProbeMap *map = &g->map;
  const ProbeFrame *frame = &map->frames.items[first->frame];
  NodeId id;
  uint64_t head = 0;
  bool ok = find_record(g, key, first, &id);
  for (uint32_t i = frame->first_probe; ok && i < frame->first_probe + frame->probe_count; i++) {
    const MappedProbe *probe = &map->probes.items[i];
    uint64_t count = probe->function == first->function ? g->counts[i] : 0;
    g->counts[i] -= count;
    head = count_sum(head, site_line(probe->site) == ENTRY_PROBE ? count : 0);
    ok = !id || add_line(g, id, probe->site, count);
  }
  if (!ok || !id || !head)
    return ok;
  builder_add_record(&g->builder, id, 0, head);
  return add_inlined_call(g, id, first->frame, head);
}

// With contexts, moves all the probe counts under the key into records.
static bool add_counted_frames(ProbeGenerator *g, ContextKey key) {
  const ProbeMap *map = &g->map;
  while (g->counted.count) {
    uint32_t index = vec_pop(&g->counted);
    const ProbeFrame *frame = &map->frames.items[index];
    g->frames[index].is_counted = false;
    for (uint32_t i = frame->first_probe; i < frame->first_probe + frame->probe_count; i++)
      if (g->counts[i] && !add_blocks(g, key, &map->probes.items[i]))
        return false;
  }
  return true;
}

// Without contexts, gives every probe of each executed function a line, even if its count is 0.
static bool add_all_probes(ProbeGenerator *g) {
  const ProbeMap *map = &g->map;
  bool *is_placed = new_array(bool, map->probes.count);
  bool ok = is_placed;
  for (size_t i = 0; ok && i < map->placed.count; i++)
    is_placed[map->placed.items[i].probe] = true;
  for (size_t i = 0; ok && i < map->probes.count; i++) {
    const MappedProbe *probe = &map->probes.items[i];
    NodeId id = NO_NODE;
    if (is_placed[i] && (g->counts[i] || g->functions->list.items[probe->function].is_executed))
      ok = find_record(g, NO_CONTEXT_KEY, probe, &id) && (!id || add_line(g, id, probe->site, g->counts[i]));
    if (ok && id && site_line(probe->site) == ENTRY_PROBE && node_at(g->builder.profile, id)->parent == ROOT)
      builder_add_record(&g->builder, id, 0, g->counts[i]);
  }
  free(is_placed);
  return ok;
}

// Adds the call targets of the branches under one key, at their call probes. With contexts, a branch also adds to its
// probe's line. Without contexts the ranges have counted that line, so 0 is added, only to make sure that it exists.
static bool add_calls(ProbeGenerator *g, CounterGroup group) {
  bool with_contexts = g->counters->settings->with_contexts;
  for (const PairCounter *counter = group.at; counter < group.end; counter++) {
    uint32_t call = g->spans[counter->pair].first;
    NameId callee = g->callees[counter->pair];
    if (g->counters->pairs.items[counter->pair].is_range || call == NO_PROBE || (!callee && !with_contexts))
      continue;
    const MappedProbe *probe = &g->map.probes.items[call];
    Site site = site_make(site_line(probe->site), 0);
    NodeId id;
    if (!find_record(g, counter->key, probe, &id) ||
        (id && (!add_line(g, id, site, with_contexts ? counter->count : 0) ||
                (callee && !records_add_target(&g->builder, id, site, callee, counter->count)))))
      return false;
  }
  return true;
}

bool records_from_probes(ContextCounters *counters, FunctionTable *functions, RecordStats *stats, Error *error) {
  ProbeGenerator g = {counters, functions, {.profile = counters->profile, .error = error}, .stats = stats};
  bool is_open = open_generator(&g, error), ok = is_open;
  for (CounterGroup group = {0}; ok && counters_next_group(counters, &group);) {
    count_probes(&g, group);
    ok = (counters->settings->with_contexts ? add_counted_frames(&g, group.at->key) : add_all_probes(&g)) &&
         add_calls(&g, group);
  }
  ok = ok && builder_flush(&g.builder);
  free_generator(&g);
  return is_open && (ok || fail_memory(error));
}
