#include "estimate/missing_frames.h"

#include "estimate/sums.h"

// A call's weight is its whole samples under the same stack. What it has under any stack, and then what the code
// allows, decide only where those are few or none.
static const double ELSEWHERE_WEIGHT = 0.5, CODE_WEIGHT = 1e-3;
// Each part makes a context, so samples are shared among no more calls than this, plus this many for each sample.
static const double FEWEST_PARTS = 2, PARTS_PER_SAMPLE = 2;
// Nor does a call get a part with less than this share of the likeliest one's weight.
static const double LEAST_SHARE = 0.02;

typedef struct {
  FileOffset call;
  double weight;
  bool is_blind; // It is indirect, and no stack shows it to lead to the callee.
} Suspect;

typedef VEC(Suspect) Suspects;

typedef struct {
  StackSamples *samples;
  Routines *routines;
  size_t max_cycle_length;
  Sums by_call, by_stack; // Under a call or a stack, and a routine seen just beneath it.
  Map known;              // By caller and callee: where their suspects start in `pool`, and 1 more than their number.
  Suspects pool;
  Suspects suspects; // For the stack and routine in hand.
} Restorer;

static const Sum *find_sighting(const Sums *list, uint32_t above, RoutineId routine) {
  return sums_find(list, map_key(above, routine));
}

static bool add_sighting(Sums *list, uint32_t above, const Routine *routine, double samples) {
  return sums_add(list, map_key(above, routine->id), samples);
}

static bool gather_sightings(Restorer *r) {
  const Stacks *stacks = &r->samples->stacks;
  Place place;
  bool ok = true;
  for (StackId id = LOST_STACK + 1; ok && id < stacks->frames.count; id++)
    ok = routines_find(r->routines, stacks_top(stacks, id)->call, &place) &&
         add_sighting(&r->by_call, stacks_top(stacks, stacks_top(stacks, id)->outer)->call, place.routine, 0);
  for (size_t i = 0; ok && i < r->samples->list.count; i++) {
    StackSample sample = r->samples->list.items[i];
    ok = routines_find(r->routines, sample.offset, &place) &&
         (sample.stack == LOST_STACK || !cfg_has_frame(&place.routine->blocks, place.instruction) ||
          (add_sighting(&r->by_call, stacks_top(stacks, sample.stack)->call, place.routine, sample.samples) &&
           add_sighting(&r->by_stack, sample.stack, place.routine, sample.samples)));
  }
  return ok && sums_settle(&r->by_call) && sums_settle(&r->by_stack);
}

static bool leads_to(Restorer *r, const Call *call, const Routine *callee) {
  Routine *target = call->callee != NO_ROUTINE ? routines_get(r->routines, call->callee) : NULL;
  return target && (target == callee || routines_tail_call(r->routines, target, callee->id));
}

static bool list_suspects(Restorer *r, const Routine *caller, const Routine *callee) {
  for (size_t i = 0; i < caller->calls.count; i++) {
    const Call *call = &caller->calls.items[i];
    FileOffset offset = profiled_offset(r->routines->profiled, routine_address(caller, call->instruction));
    const Sum *seen = find_sighting(&r->by_call, offset, callee->id);
    if (call->is_jump || (call->is_direct && !seen && !leads_to(r, call, callee)))
      continue;
    double weight = CODE_WEIGHT * routine_density(caller, call) +
                    (seen ? ELSEWHERE_WEIGHT * (seen->samples + 1) / (callee->total + 1) : 0);
    if (!vec_push(&r->pool, (Suspect){offset, weight, !call->is_direct && !seen}))
      return false;
  }
  return true;
}

static bool add_suspects(Restorer *r, RoutineId caller, const Routine *callee) {
  uint64_t key = map_key(caller + 1, callee->id), known = map_get(&r->known, key);
  if (!known) {
    size_t first = r->pool.count;
    const Routine *routine = routines_get(r->routines, caller);
    if ((routine && !list_suspects(r, routine, callee)) ||
        !map_put(&r->known, key, known = map_key((uint32_t)first, (uint32_t)(r->pool.count - first + 1))))
      return false;
  }
  size_t count = (uint32_t)known - 1;
  return vec_append(&r->suspects, r->pool.items + (known >> 32), count);
}

static void drop_blind_suspects(Suspects *suspects, bool has_other_reason) {
  size_t kept = 0;
  for (size_t i = 0; i < suspects->count; i++)
    has_other_reason |= !suspects->items[i].is_blind;
  for (size_t i = 0; i < suspects->count; i++)
    if (!has_other_reason || !suspects->items[i].is_blind)
      suspects->items[kept++] = suspects->items[i];
  suspects->count = kept;
}

static int likeliest_first(const void *left, const void *right) {
  const Suspect *a = left, *b = right;
  return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->call, b->call);
}

// Keeps the likeliest, and makes their weights add up to 1.
static void weigh_suspects(Restorer *r, StackId stack, const Routine *callee, double samples) {
  const Stacks *stacks = &r->samples->stacks;
  Suspect *suspects = r->suspects.items;
  for (size_t i = 0; i < r->suspects.count; i++) {
    StackId whole = (StackId)map_get(&stacks->inner, map_key(stack, suspects[i].call));
    const Sum *seen =
        whole ? find_sighting(&r->by_stack, stacks_fold(stacks, whole, r->max_cycle_length), callee->id) : NULL;
    suspects[i].weight += seen ? seen->samples : 0;
  }
  vec_sort(&r->suspects, likeliest_first);
  size_t kept = 0;
  double sum = 0;
  while (kept < r->suspects.count && (double)kept < FEWEST_PARTS + PARTS_PER_SAMPLE * samples &&
         suspects[kept].weight >= suspects[0].weight * LEAST_SHARE)
    sum += suspects[kept++].weight;
  r->suspects.count = kept;
  for (size_t i = 0; i < kept; i++)
    suspects[i].weight /= sum;
}

// With no suspects the stack may be whole after all, as when perf adds AArch64's link register to it.
static bool find_suspects(Restorer *r, StackId stack, const Routine *callee, bool *is_whole) {
  FileOffset top = stacks_top(&r->samples->stacks, stack)->call;
  Place place;
  r->suspects.count = 0;
  if (stack != EMPTY_STACK && !routines_find(r->routines, top, &place))
    return false;
  const Call *call = stack != EMPTY_STACK ? routine_call_at(place.routine, place.instruction) : NULL;
  RoutineId named = call ? call->callee : NO_ROUTINE;
  *is_whole = (call && leads_to(r, call, callee)) || find_sighting(&r->by_call, top, callee->id);
  bool ok = named == NO_ROUTINE || add_suspects(r, named, callee);
  const Sum *seen = r->by_call.items;
  for (size_t i = vec_count_up_to(&r->by_call, key, map_key(top, 0) - 1);
       ok && i < r->by_call.count && seen[i].key >> 32 == top; i++)
    ok = (RoutineId)seen[i].key == named || add_suspects(r, (RoutineId)seen[i].key, callee);
  drop_blind_suspects(&r->suspects, *is_whole);
  return ok;
}

static bool share_sample(Restorer *r, size_t index) {
  StackSample lost = r->samples->list.items[index];
  Stacks *stacks = &r->samples->stacks;
  for (size_t i = 0; i < r->suspects.count; i++) {
    Suspect suspect = r->suspects.items[i];
    StackId stack = stacks_push(stacks, lost.stack, suspect.call);
    if (!stack)
      return false;
    StackSample part = {stacks_fold(stacks, stack, r->max_cycle_length), lost.offset, lost.samples * suspect.weight};
    if (!i)
      r->samples->list.items[index] = part;
    else if (!vec_push(&r->samples->list, part))
      return false;
  }
  return true;
}

// Finds where the samples of one stack and routine end, and sums those that lack a caller.
static bool survey_group(Restorer *r, size_t first, size_t count, size_t *end, Routine **routine, double *lost) {
  const StackSample *list = r->samples->list.items;
  *routine = NULL;
  *lost = 0;
  for (*end = first; *end < count && list[*end].stack == list[first].stack; ++*end) {
    Place place;
    if (!routines_find(r->routines, list[*end].offset, &place))
      return false;
    if (*routine && *routine != place.routine)
      break;
    *routine = place.routine;
    *lost += cfg_has_frame(&place.routine->blocks, place.instruction) ? 0 : list[*end].samples;
  }
  return true;
}

static bool restore_group(Restorer *r, size_t first, size_t end, const Routine *routine, double lost) {
  StackId stack = r->samples->list.items[first].stack;
  bool is_whole = false, ok = find_suspects(r, stack, routine, &is_whole);
  weigh_suspects(r, stack, routine, lost);
  for (size_t i = first; ok && i < end; i++) {
    Place place;
    if (!(ok = routines_find(r->routines, r->samples->list.items[i].offset, &place)) ||
        cfg_has_frame(&routine->blocks, place.instruction))
      continue;
    if (!r->suspects.count && !is_whole)
      r->samples->list.items[i].stack = LOST_STACK;
    ok = share_sample(r, i);
  }
  return ok;
}

bool lost_callers_restore(StackSamples *samples, Routines *routines, size_t max_cycle_length) {
  Restorer r = {.samples = samples, .routines = routines, .max_cycle_length = max_cycle_length};
  bool ok = gather_sightings(&r);
  for (size_t first = 0, end = 0, count = samples->list.count; ok && first < count; first = end) {
    Routine *routine;
    double lost;
    ok = survey_group(&r, first, count, &end, &routine, &lost) &&
         (lost <= 0 || samples->list.items[first].stack == LOST_STACK || restore_group(&r, first, end, routine, lost));
  }
  vec_free(&r.by_call);
  vec_free(&r.by_stack);
  map_free(&r.known);
  vec_free(&r.pool);
  vec_free(&r.suspects);
  return ok && !routines->out_of_memory;
}
