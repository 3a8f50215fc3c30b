// Accumulates the counts of a binary's ranges and branches by calling context, as they are found in branch records or
// estimated from timer samples. A generated profile's line and call counts are made from these sums. Each distinct
// range or branch is interned as an AddressPair, each stack is reduced to a context key by llvm-profgen's rules, and
// one hash table holds the count for each key and pair. With pseudo-probes a key is a list of call addresses. With
// lines it includes inlined frames, so a range is split wherever those change.
//
// An arrival is a pair that counts the entries into a function, whatever the call. A symbol range is the code from one
// symbol to the next. The setting `mends` turns on this project's corrections to llvm-profgen's results.
#include "counters/context_counters.h"

bool counters_open(ContextCounters *c, const ProfiledBinary *profiled, const GenerationSettings *settings,
                   Error *error) {
  *c = (ContextCounters){.profiled = profiled, .settings = settings, .lock = PTHREAD_MUTEX_INITIALIZER};
  c->profile = profile_new(LAYOUT_CONTEXTS);
  bool ok = c->profile && stacks_reset(&c->contexts) && source_map_open(&c->source_map, profiled, settings, c->profile);
  return ok || fail_memory(error);
}

static void free_counting_state(ContextCounters *c) {
  map_free(&c->piece_ids);
  map_free(&c->branch_ids);
  map_free(&c->ranges);
  map_free(&c->counts);
  map_free(&c->contexts.inner);
  vec_free(&c->pieces);
  vec_free(&c->callers);
  vec_free(&c->trail);
}

void counters_free(ContextCounters *c) {
  free_counting_state(c);
  vec_free(&c->pairs);
  vec_free(&c->list);
  stacks_free(&c->contexts);
  source_map_free(&c->source_map);
  if (c->profile)
    profile_free(c->profile);
  c->profile = NULL;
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

// Whether a call exists in the source. A function's call of a region that was outlined from it does not.
static bool is_source_call(const ContextCounters *c, FileOffset call) {
  CodeCursor from;
  return !c->profiled->fragments.source || !profiled_find_instruction(c->profiled, call, &from) ||
         !from.at->is_direct || !counters_is_split_part(c, instruction_target(from.at));
}

// Makes the key of a stack with probes: its calls from the innermost outwards, up to the first one outside the binary.
// As in llvm-profgen, the limits on recursion and depth are applied twice: here to the addresses, and when the records
// are made to the frames that those expand to. Fails only when memory runs out.
static bool make_probe_key(ContextCounters *c, const Stacks *stacks, StackId stack, ContextKey *key) {
  CallerFrames *calls = &c->callers;
  calls->count = 0;
  for (const StackFrame *frame; offset_is_internal((frame = stacks_top(stacks, stack))->call); stack = frame->outer)
    if (is_source_call(c, frame->call) && !vec_push(calls, (CallerFrame){.site = frame->call}))
      return false;
  context_reverse(calls, 0);
  context_shorten(calls, c->settings->shortening);
  StackId context = EMPTY_STACK;
  for (size_t i = 0; i < calls->count; i++)
    context = stacks_push(&c->contexts, context, (FileOffset)calls->items[i].site);
  *key = context == EMPTY_STACK ? NO_CONTEXT_KEY : context;
  return context != NO_STACK;
}

// Makes the key of a scope under a stack with lines: the profile's node for all their frames, inlined ones included. If
// some call on the stack has no DWARF, llvm-profgen gives up the whole context. With `mends`, only that call and its
// callers are dropped.
static bool make_line_key(ContextCounters *c, const Stacks *stacks, StackId stack, InlineScopeId scope, ContextKey *key,
                          Error *error) {
  SourceMap *map = &c->source_map;
  CallerFrames *callers = &c->callers;
  *key = NO_CONTEXT_KEY;
  callers->count = 0;
  if (!scope)
    return true;
  if (!source_map_add_inliners(map, scope, callers))
    return fail_memory(error);
  for (const StackFrame *frame; offset_is_internal((frame = stacks_top(stacks, stack))->call); stack = frame->outer) {
    if (!is_source_call(c, frame->call))
      continue;
    SourceLocationId id = source_map_at(map, profiled_address(c->profiled, frame->call), error);
    if (!id)
      return false;
    SourceLocation call = map->list.items[id];
    if (!call.scope && !c->settings->mends)
      return true;
    if (!call.scope)
      break;
    if (!vec_push(callers, (CallerFrame){source_map_base_site(map, call.site), map->scopes.items[call.scope].name}) ||
        !source_map_add_inliners(map, call.scope, callers))
      return fail_memory(error);
  }
  context_reverse(callers, 0);
  context_shorten(callers, c->settings->shortening);
  *key = context_from_frames(c->profile, callers, map->scopes.items[scope].name, &c->trail);
  if (*key && map->scopes.items[scope].parent)
    node_at(c->profile, *key)->attributes |= ATTRIBUTE_WAS_INLINED;
  return *key || fail_memory(error);
}

// Finds a context key in the thread's cache, or makes it. The caches hold the key plus 1, so that 0 means not cached.
static bool find_key(ContextCounters *c, KeyedStacks *stacks, StackId stack, InlineScopeId scope, ContextKey *key,
                     Error *error) {
  *key = NO_CONTEXT_KEY;
  if (!c->settings->with_contexts)
    return true;
  if (c->profiled->binary->has_probes) {
    while (stacks->probe_keys.count <= stack)
      if (!vec_push(&stacks->probe_keys, 0))
        return fail_memory(error);
    ContextKey *known = &stacks->probe_keys.items[stack];
    *key = *known - 1;
    if (!*known && !make_probe_key(c, &stacks->stacks, stack, key))
      return fail_memory(error);
    *known = *key + 1;
    return true;
  }
  uint64_t known = map_get(&stacks->line_keys, map_key(stack, scope));
  *key = (ContextKey)(known - 1);
  return known || (make_line_key(c, &stacks->stacks, stack, scope, key, error) &&
                   (map_put(&stacks->line_keys, map_key(stack, scope), *key + 1) || fail_memory(error)));
}

// Moves the batch into the table. The table is far larger than the processor's cache, so its slots are prefetched.
static bool flush_batch(ContextCounters *c) {
  Map *counts = &c->counts;
  if (!map_reserve(counts, c->batch_count))
    return false;
  for (size_t i = 0; i < c->batch_count; i++)
    __builtin_prefetch(&counts->slots[map_home(c->batch[i].key, counts->capacity)]);
  for (size_t i = 0; i < c->batch_count; i++) {
    uint64_t *sum = map_claim(counts, c->batch[i].key);
    *sum = count_sum(*sum, c->batch[i].value);
  }
  c->batch_count = 0;
  return true;
}

// Adds a count to the batch. The pair's index is stored plus 1, because no key of a Map may be 0.
static bool count_pair(ContextCounters *c, KeyedStacks *stacks, StackId stack, uint32_t pair, uint64_t count,
                       Error *error) {
  ContextKey key;
  if (!find_key(c, stacks, stack, c->pairs.items[pair].scope, &key, error))
    return false;
  if (c->batch_count == COUNTER_BATCH && !flush_batch(c))
    return fail_memory(error);
  c->batch[c->batch_count++] = (MapSlot){map_key(key, pair + 1), count};
  return true;
}

// Interns a piece of a range, and appends it to `pieces`.
static bool add_piece(ContextCounters *c, AddressPair piece, Error *error) {
  uint64_t ends = map_key(profiled_offset(c->profiled, piece.from), profiled_offset(c->profiled, piece.to));
  uint64_t id = map_get(&c->piece_ids, ends);
  bool ok = id || (vec_push(&c->pairs, piece) && map_put(&c->piece_ids, ends, id = c->pairs.count));
  return (ok && vec_push(&c->pieces, (uint32_t)id - 1)) || fail_memory(error);
}

static bool have_same_inliners(const SourceMap *map, InlineScopeId a, InlineScopeId b) {
  const InlineScope *scopes = map->scopes.items;
  return !a == !b && scopes[a].parent == scopes[b].parent && scopes[a].site == scopes[b].site;
}

// Splits a range into pieces wherever its inlined callers change. A piece also ends with its symbol range, so that the
// ids of its source locations are consecutive.
static bool split_by_inliners(ContextCounters *c, AddressPair range, Error *error) {
  SourceMap *map = &c->source_map;
  CodeCursor cursor;
  AddressPair piece = {0};
  for (bool more = code_find(&map->binary->code, range.from, &cursor); more && cursor.at->address <= range.to;
       more = code_next(&cursor)) {
    SourceLocationId location = source_map_at_cursor(map, &cursor, error);
    if (!location)
      return false;
    InlineScopeId scope = map->list.items[location].scope;
    if (!piece.from || cursor.at == cursor.instructions->items || !have_same_inliners(map, piece.scope, scope)) {
      if (piece.from && !add_piece(c, piece, error))
        return false;
      piece = (AddressPair){.from = cursor.at->address, .scope = scope, .is_range = true};
    }
    piece.to = cursor.at->address;
  }
  // An instruction starts at `range.from`, so there is no piece only if decoding ran out of memory.
  return piece.from ? add_piece(c, piece, error) : fail_memory(error);
}

// A thunk is not a function of the source, so with `mends` it gets no record and is no call's target.
static bool is_left_out(const ContextCounters *c, FileOffset offset) {
  return c->settings->mends && profiled_thunk_at(c->profiled, offset);
}

// A range is split into pieces only the first time that it is seen. With probes it is a single piece.
bool counters_add_range(ContextCounters *c, KeyedStacks *stacks, StackId stack, FileOffset first, FileOffset last,
                        uint64_t count, Error *error) {
  if (is_left_out(c, last))
    return true;
  uint64_t pieces = map_get(&c->ranges, map_key(first, last));
  if (!pieces) {
    size_t start = c->pieces.count;
    AddressPair range = {profiled_address(c->profiled, first), profiled_address(c->profiled, last), .is_range = true};
    if (!(c->profiled->binary->has_probes ? add_piece(c, range, error) : split_by_inliners(c, range, error)))
      return false;
    c->pairs.items[c->pieces.items[start]].starts_range = true;
    pieces = map_key((uint32_t)start, (uint32_t)(c->pieces.count - start));
    if (!map_put(&c->ranges, map_key(first, last), pieces))
      return fail_memory(error);
  }
  for (size_t i = 0; i < (uint32_t)pieces; i++)
    if (!count_pair(c, stacks, stack, c->pieces.items[(pieces >> 32) + i], count, error))
      return false;
  return true;
}

// Appends a new branch to `pairs`. With lines, it gets the scope of its source, and an arrival gets the outermost scope
// of its target.
static bool add_branch_pair(ContextCounters *c, FileOffset source, FileOffset target, Error *error) {
  AddressPair branch = {profiled_address(c->profiled, source), profiled_address(c->profiled, target),
                        .is_arrival = source == NO_CALL};
  if ((branch.from || branch.is_arrival) && !c->profiled->binary->has_probes) {
    SourceLocationId location = source_map_at(&c->source_map, branch.is_arrival ? branch.to : branch.from, error);
    if (!location)
      return false;
    branch.scope = c->source_map.list.items[location].scope;
    while (branch.is_arrival && c->source_map.scopes.items[branch.scope].parent)
      branch.scope = c->source_map.scopes.items[branch.scope].parent;
  }
  return (vec_push(&c->pairs, branch) && map_put(&c->branch_ids, map_key(source, target), c->pairs.count)) ||
         fail_memory(error);
}

bool counters_add_branch(ContextCounters *c, KeyedStacks *stacks, StackId stack, FileOffset source, FileOffset target,
                         uint64_t count, Error *error) {
  if (is_left_out(c, target) || is_left_out(c, source))
    return true;
  uint64_t id = map_get(&c->branch_ids, map_key(source, target));
  if (!id && !add_branch_pair(c, source, target, error))
    return false;
  return count_pair(c, stacks, stack, (uint32_t)(id ? id : c->pairs.count) - 1, count, error);
}

// The table is turned into the list by a counting sort on the context key. A key is a stack with probes and a node with
// lines, so the larger of those two counts bounds it.
bool counters_finish(ContextCounters *c) {
  const Map *counts = &c->counts;
  size_t keys = count_max(c->contexts.frames.count, c->profile->nodes.count);
  size_t *starts = new_array(size_t, keys + 1);
  bool ok = starts && flush_batch(c) && vec_reserve(&c->list, counts->count);
  for (size_t i = 0; ok && i < counts->capacity; i++)
    starts[(counts->slots[i].key >> 32) + 1] += counts->slots[i].key != 0;
  for (size_t key = 0; ok && key < keys; key++)
    starts[key + 1] += starts[key];
  for (size_t i = 0; ok && i < counts->capacity; i++) {
    MapSlot slot = counts->slots[i];
    if (slot.key)
      c->list.items[starts[slot.key >> 32]++] = (PairCounter){slot.key >> 32, (uint32_t)slot.key - 1, slot.value};
    c->profile->account.saturated |= slot.value == UINT64_MAX;
  }
  c->list.count = ok ? counts->count : 0;
  free(starts);
  free_counting_state(c);
  return ok;
}

bool counters_add_coverage(ContextCounters *c, SampleCoverage *coverage) {
  uint64_t *sums = new_array(uint64_t, c->pairs.count + 1);
  bool ok = sums && flush_batch(c);
  // A key holds the pair's index plus 1, so empty slots go to the unused first sum.
  for (size_t i = 0; ok && i < c->counts.capacity; i++) {
    MapSlot slot = c->counts.slots[i];
    sums[(uint32_t)slot.key] = count_sum(sums[(uint32_t)slot.key], slot.value);
  }
  for (size_t i = 0; ok && i < c->pairs.count; i++) {
    uint64_t runs = c->pairs.items[i].starts_range ? sums[i + 1] : 0;
    coverage->all += (double)runs;
    coverage->lone += runs == 1;
  }
  free(sums);
  return ok;
}

bool counters_sum_ranges(const ContextCounters *c, RangeCounts *out) {
  uint64_t *sums = new_array(uint64_t, c->pairs.count);
  bool ok = sums;
  for (size_t i = 0; ok && i < c->list.count; i++)
    sums[c->list.items[i].pair] = count_sum(sums[c->list.items[i].pair], c->list.items[i].count);
  for (size_t i = 0; ok && i < c->pairs.count; i++)
    ok = !c->pairs.items[i].is_range ||
         vec_push(out, (RangeCount){c->pairs.items[i].from, c->pairs.items[i].to, sums[i]});
  free(sums);
  return ok;
}

bool counters_next_group(const ContextCounters *c, CounterGroup *group) {
  if (!c->list.count)
    return false;
  const PairCounter *end = c->list.items + c->list.count;
  group->at = group->end = group->end ? group->end : c->list.items;
  while (group->end < end && group->end->key == group->at->key)
    group->end++;
  return group->at < end;
}
