#include "counters/context_counters.h"

bool ledger_open(Ledger *ledger, const Image *image, const Settings *settings, Error *error) {
  *ledger = (Ledger){.image = image, .settings = settings, .lock = PTHREAD_MUTEX_INITIALIZER};
  ledger->profile = profile_new(LAYOUT_CONTEXTS);
  return (ledger->profile && stacks_reset(&ledger->contexts) &&
          spots_open(&ledger->spots, image, settings, ledger->profile)) ||
         fail_memory(error);
}

static void free_counting(Ledger *ledger) {
  map_free(&ledger->range_edges);
  map_free(&ledger->branch_edges);
  map_free(&ledger->ranges);
  map_free(&ledger->counts);
  map_free(&ledger->contexts.inner);
  vec_free(&ledger->pieces);
  vec_free(&ledger->callers);
  vec_free(&ledger->trail);
}

void ledger_free(Ledger *ledger) {
  free_counting(ledger);
  vec_free(&ledger->edges);
  vec_free(&ledger->counters);
  stacks_free(&ledger->contexts);
  spots_free(&ledger->spots);
  if (ledger->profile)
    profile_free(ledger->profile);
  ledger->profile = NULL;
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
static bool is_source_call(const Ledger *ledger, Offset call) {
  CodeCursor from;
  return !ledger->image->fragments.source || !image_find(ledger->image, call, &from) || !from.at->is_direct ||
         !ledger_joins_to_function(ledger, instruction_target(from.at));
}

// As in LLVM, the calls are shortened as addresses here, and once more as frames later.
static bool find_probe_key(Ledger *ledger, const Stacks *stacks, StackId stack, Key *key) {
  Callers *calls = &ledger->callers;
  calls->count = 0;
  for (const StackFrame *frame; is_in_context((frame = stack_top(stacks, stack))->call); stack = frame->outer)
    if (is_source_call(ledger, frame->call) && !vec_push(calls, (Caller){.site = frame->call}))
      return false;
  callers_reverse(calls, 0);
  callers_shorten(calls, ledger->settings->shortening);
  StackId context = EMPTY_STACK;
  for (size_t i = 0; i < calls->count; i++)
    context = stacks_push(&ledger->contexts, context, (Offset)calls->items[i].site);
  *key = context == EMPTY_STACK ? NO_KEY : context;
  return context != NO_STACK;
}

static bool find_line_key(Ledger *ledger, const Stacks *stacks, StackId stack, ScopeId scope, Key *key, Error *error) {
  Spots *spots = &ledger->spots;
  Callers *callers = &ledger->callers;
  *key = NO_KEY;
  callers->count = 0;
  if (!scope)
    return true;
  if (!spots_add_inliners(spots, scope, callers))
    return fail_memory(error);
  for (const StackFrame *frame; is_in_context((frame = stack_top(stacks, stack))->call); stack = frame->outer) {
    if (!is_source_call(ledger, frame->call))
      continue;
    SpotId call = spots_at(spots, image_address(ledger->image, frame->call), error);
    if (!call)
      return false;
    Spot spot = spots->list.items[call];
    if (!spot.scope && !ledger->settings->mends)
      return true;
    if (!spot.scope)
      break;
    if (!vec_push(callers, (Caller){spots_base_site(spots, spot.site), spots->scopes.items[spot.scope].name}) ||
        !spots_add_inliners(spots, spot.scope, callers))
      return fail_memory(error);
  }
  callers_reverse(callers, 0);
  callers_shorten(callers, ledger->settings->shortening);
  *key = callers_make_context(ledger->profile, callers, spots->scopes.items[scope].name, &ledger->trail);
  if (*key && spots->scopes.items[scope].parent)
    node_at(ledger->profile, *key)->attributes |= ATTRIBUTE_WAS_INLINED;
  return *key || fail_memory(error);
}

static bool find_key(Ledger *ledger, KeyedStacks *stacks, StackId stack, ScopeId scope, Key *key, Error *error) {
  *key = NO_KEY;
  if (!ledger->settings->with_contexts)
    return true;
  if (ledger->image->binary->has_probes) {
    while (stacks->probe_keys.count <= stack)
      if (!vec_push(&stacks->probe_keys, 0))
        return fail_memory(error);
    Key *known = &stacks->probe_keys.items[stack];
    *key = *known - 1;
    if (!*known && !find_probe_key(ledger, &stacks->stacks, stack, key))
      return fail_memory(error);
    *known = *key + 1;
    return true;
  }
  uint64_t known = map_get(&stacks->line_keys, map_key(stack, scope));
  *key = (Key)(known - 1);
  return known || (find_line_key(ledger, &stacks->stacks, stack, scope, key, error) &&
                   (map_put(&stacks->line_keys, map_key(stack, scope), *key + 1) || fail_memory(error)));
}

// The table is far larger than the processor's cache, so the slots of a batch are fetched together.
static bool add_batch(Ledger *ledger) {
  Map *counts = &ledger->counts;
  if (!map_reserve(counts, ledger->batch_count))
    return false;
  for (size_t i = 0; i < ledger->batch_count; i++)
    __builtin_prefetch(&counts->slots[map_home(ledger->batch[i].key, counts->capacity)]);
  for (size_t i = 0; i < ledger->batch_count; i++) {
    uint64_t *sum = map_claim(counts, ledger->batch[i].key);
    *sum = count_sum(*sum, ledger->batch[i].value);
  }
  ledger->batch_count = 0;
  return true;
}

static bool count_edge(Ledger *ledger, KeyedStacks *stacks, StackId stack, uint32_t edge, uint64_t count,
                       Error *error) {
  Key key;
  if (!find_key(ledger, stacks, stack, ledger->edges.items[edge].scope, &key, error))
    return false;
  if (ledger->batch_count == LEDGER_BATCH && !add_batch(ledger))
    return fail_memory(error);
  ledger->batch[ledger->batch_count++] = (MapSlot){map_key(key, edge + 1), count};
  return true;
}

static bool add_piece(Ledger *ledger, Edge piece) {
  uint64_t ends = map_key(image_offset(ledger->image, piece.from), image_offset(ledger->image, piece.to));
  uint64_t id = map_get(&ledger->range_edges, ends);
  if (!id && (!vec_push(&ledger->edges, piece) || !map_put(&ledger->range_edges, ends, id = ledger->edges.count)))
    return false;
  return vec_push(&ledger->pieces, (uint32_t)id - 1);
}

// A piece also ends with its stretch, so that its spots lie together.
static bool cut_by_lines(Ledger *ledger, Edge range, Error *error) {
  Spots *spots = &ledger->spots;
  CodeCursor cursor;
  Edge piece = {0};
  for (bool more = code_find(&spots->binary->code, range.from, &cursor); more && cursor.at->address <= range.to;
       more = code_next(&cursor)) {
    SpotId spot = spots_of(spots, &cursor, error);
    if (!spot)
      return false;
    ScopeId scope = spots->list.items[spot].scope;
    if (!piece.from || cursor.at == cursor.instructions->items ||
        !spots_have_same_inliners(spots, piece.scope, scope)) {
      if (piece.from && !add_piece(ledger, piece))
        return fail_memory(error);
      piece = (Edge){.from = cursor.at->address, .scope = scope, .is_range = true};
    }
    piece.to = cursor.at->address;
  }
  return (piece.from && add_piece(ledger, piece)) || fail_memory(error);
}

static Edge edge_between(const Ledger *ledger, uint64_t ends, bool is_range) {
  return (Edge){image_address(ledger->image, (Offset)(ends >> 32)), image_address(ledger->image, (Offset)ends),
                .is_range = is_range};
}

// A thunk is no function of the source, so it gets no record and is no call's target.
static bool is_left_out(const Ledger *ledger, Offset offset) {
  return ledger->settings->mends && image_thunk_at(ledger->image, offset);
}

bool ledger_count_range(Ledger *ledger, KeyedStacks *stacks, StackId stack, uint64_t ends, uint64_t count,
                        Error *error) {
  if (is_left_out(ledger, (Offset)ends))
    return true;
  uint64_t pieces = map_get(&ledger->ranges, ends);
  if (!pieces) {
    size_t first = ledger->pieces.count;
    Edge range = edge_between(ledger, ends, true);
    if (!(ledger->image->binary->has_probes ? add_piece(ledger, range) || fail_memory(error)
                                            : cut_by_lines(ledger, range, error)))
      return false;
    ledger->edges.items[ledger->pieces.items[first]].starts_range = true;
    pieces = map_key((uint32_t)first, (uint32_t)(ledger->pieces.count - first));
    if (!map_put(&ledger->ranges, ends, pieces))
      return fail_memory(error);
  }
  for (size_t i = 0; i < (uint32_t)pieces; i++)
    if (!count_edge(ledger, stacks, stack, ledger->pieces.items[(pieces >> 32) + i], count, error))
      return false;
  return true;
}

bool ledger_count_branch(Ledger *ledger, KeyedStacks *stacks, StackId stack, uint64_t ends, uint64_t count,
                         Error *error) {
  if (is_left_out(ledger, (Offset)ends) || is_left_out(ledger, (Offset)(ends >> 32)))
    return true;
  uint64_t id = map_get(&ledger->branch_edges, ends);
  if (!id) {
    Edge branch = edge_between(ledger, ends, false);
    if (branch.from && !ledger->image->binary->has_probes) {
      SpotId spot = spots_at(&ledger->spots, branch.from, error);
      if (!spot)
        return false;
      branch.scope = ledger->spots.list.items[spot].scope;
    }
    if (!vec_push(&ledger->edges, branch) || !map_put(&ledger->branch_edges, ends, id = ledger->edges.count))
      return fail_memory(error);
  }
  return count_edge(ledger, stacks, stack, (uint32_t)id - 1, count, error);
}

bool ledger_count_arrival(Ledger *ledger, KeyedStacks *stacks, StackId stack, Offset target, uint64_t count,
                          Error *error) {
  if (is_left_out(ledger, target))
    return true;
  uint64_t ends = map_key(NO_CALL, target), id = map_get(&ledger->branch_edges, ends);
  if (!id) {
    Edge arrival = {.to = image_address(ledger->image, target), .is_arrival = true};
    SpotId spot = spots_at(&ledger->spots, arrival.to, error);
    if (!spot)
      return false;
    const Scope *scopes = ledger->spots.scopes.items;
    for (arrival.scope = ledger->spots.list.items[spot].scope; scopes[arrival.scope].parent;)
      arrival.scope = scopes[arrival.scope].parent;
    if (!vec_push(&ledger->edges, arrival) || !map_put(&ledger->branch_edges, ends, id = ledger->edges.count))
      return fail_memory(error);
  }
  return count_edge(ledger, stacks, stack, (uint32_t)id - 1, count, error);
}

bool ledger_close(Ledger *ledger) {
  const Map *counts = &ledger->counts;
  size_t keys = count_max(ledger->contexts.frames.count, ledger->profile->nodes.count);
  size_t *starts = new_array(size_t, keys + 1);
  bool ok = starts && add_batch(ledger) && vec_reserve(&ledger->counters, counts->count);
  for (size_t i = 0; ok && i < counts->capacity; i++)
    starts[(counts->slots[i].key >> 32) + 1] += counts->slots[i].key != 0;
  for (size_t key = 0; ok && key < keys; key++)
    starts[key + 1] += starts[key];
  for (size_t i = 0; ok && i < counts->capacity; i++) {
    MapSlot slot = counts->slots[i];
    if (slot.key)
      ledger->counters.items[starts[slot.key >> 32]++] = (Counter){slot.key >> 32, (uint32_t)slot.key - 1, slot.value};
    ledger->profile->account.saturated |= slot.value == UINT64_MAX;
  }
  ledger->counters.count = ok ? counts->count : 0;
  free(starts);
  free_counting(ledger);
  return ok;
}

bool ledger_next_group(const Ledger *ledger, CounterGroup *group) {
  if (!ledger->counters.count)
    return false;
  const Counter *end = ledger->counters.items + ledger->counters.count;
  group->at = group->end = group->end ? group->end : ledger->counters.items;
  while (group->end < end && group->end->key == group->at->key)
    group->end++;
  return group->at < end;
}
