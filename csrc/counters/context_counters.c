#include "counters/context_counters.h"

bool counters_open(ContextCounters *counters, const ProfiledBinary *profiled, const GenerationSettings *settings,
                   Error *error) {
  *counters = (ContextCounters){.profiled = profiled, .settings = settings, .lock = PTHREAD_MUTEX_INITIALIZER};
  counters->profile = profile_new(LAYOUT_CONTEXTS);
  return (counters->profile && stacks_reset(&counters->contexts) &&
          spots_open(&counters->source_map, profiled, settings, counters->profile)) ||
         fail_memory(error);
}

static void free_counting(ContextCounters *counters) {
  map_free(&counters->range_edges);
  map_free(&counters->branch_edges);
  map_free(&counters->ranges);
  map_free(&counters->counts);
  map_free(&counters->contexts.inner);
  vec_free(&counters->pieces);
  vec_free(&counters->callers);
  vec_free(&counters->trail);
}

void counters_free(ContextCounters *counters) {
  free_counting(counters);
  vec_free(&counters->pairs);
  vec_free(&counters->counters);
  stacks_free(&counters->contexts);
  spots_free(&counters->source_map);
  if (counters->profile)
    profile_free(counters->profile);
  counters->profile = NULL;
}

bool keyed_stacks_reset(KeyedStacks *stacks) {
  stacks->probe_keys.count = 0;
  map_clear(&stacks->line_keys);
  return stacks_reset(&stacks->stacks);
}

void keyed_stacks_free(KeyedStacks *stacks) {
  stacks_free(&stacks->stacks);
  vec_free(&stacks->probe_keys);
  map_free(&stacks->line_keys);
}

// The source has no call where a function calls a region that was outlined from it.
static bool is_source_call(const ContextCounters *counters, FileOffset call) {
  CodeCursor from;
  return !counters->profiled->fragments.source || !profiled_find_instruction(counters->profiled, call, &from) ||
         !from.at->is_direct || !counters_is_split_part(counters, instruction_target(from.at));
}

// As in LLVM, the calls are shortened as addresses here, and once more as frames later.
static bool find_probe_key(ContextCounters *counters, const Stacks *stacks, StackId stack, ContextKey *key) {
  CallerFrames *calls = &counters->callers;
  calls->count = 0;
  for (const StackFrame *frame; offset_is_internal((frame = stacks_top(stacks, stack))->call); stack = frame->outer)
    if (is_source_call(counters, frame->call) && !vec_push(calls, (CallerFrame){.site = frame->call}))
      return false;
  context_reverse(calls, 0);
  context_shorten(calls, counters->settings->shortening);
  StackId context = EMPTY_STACK;
  for (size_t i = 0; i < calls->count; i++)
    context = stacks_push(&counters->contexts, context, (FileOffset)calls->items[i].site);
  *key = context == EMPTY_STACK ? NO_CONTEXT_KEY : context;
  return context != NO_STACK;
}

static bool find_line_key(ContextCounters *counters, const Stacks *stacks, StackId stack, InlineScopeId scope,
                          ContextKey *key, Error *error) {
  SourceMap *source_map = &counters->source_map;
  CallerFrames *callers = &counters->callers;
  *key = NO_CONTEXT_KEY;
  callers->count = 0;
  if (!scope)
    return true;
  if (!source_map_add_inliners(source_map, scope, callers))
    return fail_memory(error);
  for (const StackFrame *frame; offset_is_internal((frame = stacks_top(stacks, stack))->call); stack = frame->outer) {
    if (!is_source_call(counters, frame->call))
      continue;
    SourceLocationId call = source_map_at(source_map, profiled_address(counters->profiled, frame->call), error);
    if (!call)
      return false;
    SourceLocation location = source_map->list.items[call];
    if (!location.scope && !counters->settings->mends)
      return true;
    if (!location.scope)
      break;
    if (!vec_push(callers, (CallerFrame){source_map_base_site(source_map, location.site),
                                         source_map->scopes.items[location.scope].name}) ||
        !source_map_add_inliners(source_map, location.scope, callers))
      return fail_memory(error);
  }
  context_reverse(callers, 0);
  context_shorten(callers, counters->settings->shortening);
  *key = context_from_frames(counters->profile, callers, source_map->scopes.items[scope].name, &counters->trail);
  if (*key && source_map->scopes.items[scope].parent)
    node_at(counters->profile, *key)->attributes |= ATTRIBUTE_WAS_INLINED;
  return *key || fail_memory(error);
}

static bool find_key(ContextCounters *counters, KeyedStacks *stacks, StackId stack, InlineScopeId scope,
                     ContextKey *key, Error *error) {
  *key = NO_CONTEXT_KEY;
  if (!counters->settings->with_contexts)
    return true;
  if (counters->profiled->binary->has_probes) {
    while (stacks->probe_keys.count <= stack)
      if (!vec_push(&stacks->probe_keys, 0))
        return fail_memory(error);
    ContextKey *known = &stacks->probe_keys.items[stack];
    *key = *known - 1;
    if (!*known && !find_probe_key(counters, &stacks->stacks, stack, key))
      return fail_memory(error);
    *known = *key + 1;
    return true;
  }
  uint64_t known = map_get(&stacks->line_keys, map_key(stack, scope));
  *key = (ContextKey)(known - 1);
  return known || (find_line_key(counters, &stacks->stacks, stack, scope, key, error) &&
                   (map_put(&stacks->line_keys, map_key(stack, scope), *key + 1) || fail_memory(error)));
}

// The table is far larger than the processor's cache, so the slots of a batch are fetched together.
static bool add_batch(ContextCounters *counters) {
  Map *counts = &counters->counts;
  if (!map_reserve(counts, counters->batch_count))
    return false;
  for (size_t i = 0; i < counters->batch_count; i++)
    __builtin_prefetch(&counts->slots[map_home(counters->batch[i].key, counts->capacity)]);
  for (size_t i = 0; i < counters->batch_count; i++) {
    uint64_t *sum = map_claim(counts, counters->batch[i].key);
    *sum = count_sum(*sum, counters->batch[i].value);
  }
  counters->batch_count = 0;
  return true;
}

static bool count_edge(ContextCounters *counters, KeyedStacks *stacks, StackId stack, uint32_t pair, uint64_t count,
                       Error *error) {
  ContextKey key;
  if (!find_key(counters, stacks, stack, counters->pairs.items[pair].scope, &key, error))
    return false;
  if (counters->batch_count == LEDGER_BATCH && !add_batch(counters))
    return fail_memory(error);
  counters->batch[counters->batch_count++] = (MapSlot){map_key(key, pair + 1), count};
  return true;
}

static bool add_piece(ContextCounters *counters, AddressPair piece) {
  uint64_t ends =
      map_key(profiled_offset(counters->profiled, piece.from), profiled_offset(counters->profiled, piece.to));
  uint64_t id = map_get(&counters->range_edges, ends);
  if (!id && (!vec_push(&counters->pairs, piece) || !map_put(&counters->range_edges, ends, id = counters->pairs.count)))
    return false;
  return vec_push(&counters->pieces, (uint32_t)id - 1);
}

// A piece also ends with its stretch, so that its spots lie together.
static bool cut_by_lines(ContextCounters *counters, AddressPair range, Error *error) {
  SourceMap *source_map = &counters->source_map;
  CodeCursor cursor;
  AddressPair piece = {0};
  for (bool more = code_find(&source_map->binary->code, range.from, &cursor); more && cursor.at->address <= range.to;
       more = code_next(&cursor)) {
    SourceLocationId location = source_map_at_cursor(source_map, &cursor, error);
    if (!location)
      return false;
    InlineScopeId scope = source_map->list.items[location].scope;
    if (!piece.from || cursor.at == cursor.instructions->items ||
        !spots_have_same_inliners(source_map, piece.scope, scope)) {
      if (piece.from && !add_piece(counters, piece))
        return fail_memory(error);
      piece = (AddressPair){.from = cursor.at->address, .scope = scope, .is_range = true};
    }
    piece.to = cursor.at->address;
  }
  return (piece.from && add_piece(counters, piece)) || fail_memory(error);
}

static AddressPair edge_between(const ContextCounters *counters, uint64_t ends, bool is_range) {
  return (AddressPair){profiled_address(counters->profiled, (FileOffset)(ends >> 32)),
                       profiled_address(counters->profiled, (FileOffset)ends), .is_range = is_range};
}

// A thunk is no function of the source, so it gets no record and is no call's target.
static bool is_left_out(const ContextCounters *counters, FileOffset offset) {
  return counters->settings->mends && profiled_thunk_at(counters->profiled, offset);
}

bool counters_add_range(ContextCounters *counters, KeyedStacks *stacks, StackId stack, uint64_t ends, uint64_t count,
                        Error *error) {
  if (is_left_out(counters, (FileOffset)ends))
    return true;
  uint64_t pieces = map_get(&counters->ranges, ends);
  if (!pieces) {
    size_t first = counters->pieces.count;
    AddressPair range = edge_between(counters, ends, true);
    if (!(counters->profiled->binary->has_probes ? add_piece(counters, range) || fail_memory(error)
                                                 : cut_by_lines(counters, range, error)))
      return false;
    counters->pairs.items[counters->pieces.items[first]].starts_range = true;
    pieces = map_key((uint32_t)first, (uint32_t)(counters->pieces.count - first));
    if (!map_put(&counters->ranges, ends, pieces))
      return fail_memory(error);
  }
  for (size_t i = 0; i < (uint32_t)pieces; i++)
    if (!count_edge(counters, stacks, stack, counters->pieces.items[(pieces >> 32) + i], count, error))
      return false;
  return true;
}

bool counters_add_branch(ContextCounters *counters, KeyedStacks *stacks, StackId stack, uint64_t ends, uint64_t count,
                         Error *error) {
  if (is_left_out(counters, (FileOffset)ends) || is_left_out(counters, (FileOffset)(ends >> 32)))
    return true;
  uint64_t id = map_get(&counters->branch_edges, ends);
  if (!id) {
    AddressPair branch = edge_between(counters, ends, false);
    if (branch.from && !counters->profiled->binary->has_probes) {
      SourceLocationId location = source_map_at(&counters->source_map, branch.from, error);
      if (!location)
        return false;
      branch.scope = counters->source_map.list.items[location].scope;
    }
    if (!vec_push(&counters->pairs, branch) || !map_put(&counters->branch_edges, ends, id = counters->pairs.count))
      return fail_memory(error);
  }
  return count_edge(counters, stacks, stack, (uint32_t)id - 1, count, error);
}

bool counters_add_arrival(ContextCounters *counters, KeyedStacks *stacks, StackId stack, FileOffset target,
                          uint64_t count, Error *error) {
  if (is_left_out(counters, target))
    return true;
  uint64_t ends = map_key(NO_CALL, target), id = map_get(&counters->branch_edges, ends);
  if (!id) {
    AddressPair arrival = {.to = profiled_address(counters->profiled, target), .is_arrival = true};
    SourceLocationId location = source_map_at(&counters->source_map, arrival.to, error);
    if (!location)
      return false;
    const InlineScope *scopes = counters->source_map.scopes.items;
    for (arrival.scope = counters->source_map.list.items[location].scope; scopes[arrival.scope].parent;)
      arrival.scope = scopes[arrival.scope].parent;
    if (!vec_push(&counters->pairs, arrival) || !map_put(&counters->branch_edges, ends, id = counters->pairs.count))
      return fail_memory(error);
  }
  return count_edge(counters, stacks, stack, (uint32_t)id - 1, count, error);
}

bool counters_finish(ContextCounters *counters) {
  const Map *counts = &counters->counts;
  size_t keys = count_max(counters->contexts.frames.count, counters->profile->nodes.count);
  size_t *starts = new_array(size_t, keys + 1);
  bool ok = starts && add_batch(counters) && vec_reserve(&counters->counters, counts->count);
  for (size_t i = 0; ok && i < counts->capacity; i++)
    starts[(counts->slots[i].key >> 32) + 1] += counts->slots[i].key != 0;
  for (size_t key = 0; ok && key < keys; key++)
    starts[key + 1] += starts[key];
  for (size_t i = 0; ok && i < counts->capacity; i++) {
    MapSlot slot = counts->slots[i];
    if (slot.key)
      counters->counters.items[starts[slot.key >> 32]++] =
          (PairCounter){slot.key >> 32, (uint32_t)slot.key - 1, slot.value};
    counters->profile->account.saturated |= slot.value == UINT64_MAX;
  }
  counters->counters.count = ok ? counts->count : 0;
  free(starts);
  free_counting(counters);
  return ok;
}

bool counters_next_group(const ContextCounters *counters, CounterGroup *group) {
  if (!counters->counters.count)
    return false;
  const PairCounter *end = counters->counters.items + counters->counters.count;
  group->at = group->end = group->end ? group->end : counters->counters.items;
  while (group->end < end && group->end->key == group->at->key)
    group->end++;
  return group->at < end;
}
