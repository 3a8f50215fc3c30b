#include "unwind/branch_counts.h"

enum { STEP_BITS = BRANCH_BITS + RANGE_BITS };
enum { MAX_TALLY_SLOTS = 1 << 18, MAX_STACKS = 1 << 17 };

// Few enough to stay in the processor's nearest caches.
enum { SKETCH_FRAMES = 1024 };

_Static_assert(MAX_STACKS + MAX_TALLY_SLOTS + 4 * (MAX_STACK_DEPTH + MAX_BRANCHES) < 1 << (64 - STEP_BITS),
               "a stack must fit a tally");

// No key of a map is 0.
static inline uint64_t hash_of(uint64_t stack_hash, Step step) { return (stack_hash ^ step << 1) | 1; }

static bool add_new(Tallies *t, const Waiting *waiting, uint64_t hash) {
  StackId stack = sketch_intern(&t->sketch, waiting->stack, &t->stacks.stacks);
  return stack && vec_push(&t->list, (Tally){hash, (uint64_t)stack << STEP_BITS | waiting->step});
}

static bool add_waiting(Tallies *t) {
  const SketchFrame *frames = t->sketch.items;
  const Waiting *at = t->waiting.items;
  uint64_t weight = t->weight;
  for (size_t left = t->waiting.count; left; left--, at++) {
    uint64_t hash = hash_of(frames[at->stack].hash, at->step), *count = &at->home->value;
    if (__builtin_expect(at->home->key != hash, 0) && !*(count = map_claim(&t->counts, hash)) && !add_new(t, at, hash))
      return false;
    *count = count_sum(*count, weight);
  }
  t->waiting.count = 0;
  return true;
}

Sketched tallies_add(Tallies *t, const KnownBranch *const *history, size_t count, Sketched stack, uint64_t weight) {
  if (!add_waiting(t))
    return NO_STACK;
  const Map counts = t->counts;
  Sketch sketch = t->sketch;
  Waiting *waiting = t->waiting.items;
  FileOffset end = EXTERNAL; // The source of the next newer branch.
  for (size_t i = 0; i < count; i++) {
    const KnownBranch *branch = history[i];
    Step step = (Step)branch->number << RANGE_BITS;
    if (__builtin_expect((uint64_t)end - branch->target < branch->reach, 1))
      step += end - branch->target + 1;
    else if (i && (end || branch->target))
      stack = LOST_STACK;
    const SketchFrame *top = &sketch.items[stack];
    MapSlot *home = &counts.slots[map_home(hash_of(top->hash, step), counts.capacity)];
    __builtin_prefetch(home);
    waiting[i] = (Waiting){home, step, stack};
    end = branch->source;
    if (branch->undo == UNDO_NOTHING)
      continue;
    if (branch->undo == UNDO_CALL)
      stack = top->call == branch->call ? top->outer : stack;
    else
      stack = branch->undo == UNDO_RETURN ? sketch_push(&sketch, stack, branch->call) : LOST_STACK;
  }
  t->sketch.count = sketch.count;
  t->waiting.count = count;
  t->weight = weight;
  return stack;
}

// The same as in tallies_add, for an interned stack.
static StackId undo(const KnownBranch *branch, Stacks *stacks, StackId stack) {
  const StackFrame *top = stacks_top(stacks, stack);
  if (!branch->source || branch->undo == UNDO_ALL)
    return LOST_STACK;
  if (branch->undo == UNDO_RETURN)
    return stacks_push(stacks, stack, branch->call);
  return branch->undo == UNDO_CALL && top->call == branch->call ? top->outer : stack;
}

static bool settle_tally(Tallies *t, Tally tally, Error *error) {
  uint64_t count = map_get(&t->counts, tally.hash);
  StackId stack = (StackId)(tally.meaning >> STEP_BITS);
  const KnownBranch *branch = &t->branches.list.items[tally.meaning >> RANGE_BITS & ((1 << BRANCH_BITS) - 1)];
  FileOffset length = tally.meaning & ((1 << RANGE_BITS) - 1);
  if (length && !counters_add_range(t->counters, &t->stacks, stack,
                                    map_key(branch->target, branch->target + length - 1), count, error))
    return false;
  if (!branch->target)
    return true;
  if (branch->enters && counters_have_arrivals(t->counters) &&
      !counters_add_arrival(t->counters, &t->stacks, stack, branch->target, count, error))
    return false;
  stack = undo(branch, &t->stacks.stacks, stack);
  return (stack || fail_memory(error)) &&
         counters_add_branch(t->counters, &t->stacks, stack, map_key(branch->source, branch->target), count, error);
}

bool branch_counts_flush(Tallies *t, Error *error) {
  if (!add_waiting(t))
    return fail_memory(error);
  pthread_mutex_lock(&t->counters->lock);
  bool ok = true;
  for (size_t i = 0; ok && i < t->list.count; i++) {
    if (i + PREFETCH_DISTANCE < t->list.count)
      __builtin_prefetch(&t->counts.slots[map_home(t->list.items[i + PREFETCH_DISTANCE].hash, t->counts.capacity)]);
    ok = settle_tally(t, t->list.items[i], error);
  }
  pthread_mutex_unlock(&t->counters->lock);
  t->list.count = 0;
  map_clear(&t->counts);
  return ok;
}

// Tallies name stacks and branches, so they are settled before either is forgotten.
static bool make_more_room(Tallies *t, size_t branches, size_t frames, Error *error) {
  if (!add_waiting(t))
    return fail_memory(error);
  size_t stacks = t->stacks.stacks.frames.count;
  bool forgets_branches = t->branches.list.count + branches >= 1 << BRANCH_BITS;
  bool forgets_stacks = !stacks || stacks > MAX_STACKS;
  bool is_full = !map_has_room(&t->counts, 2 * branches) && t->counts.capacity >= MAX_TALLY_SLOTS;
  if ((forgets_branches || forgets_stacks || is_full) && !branch_counts_flush(t, error))
    return false;
  if (forgets_branches)
    branches_free(&t->branches);
  t->sketches++;
  return ((branches_have_room(&t->branches, branches) || branches_make_room(&t->branches, branches)) &&
          (!forgets_stacks || keyed_stacks_reset(&t->stacks)) && map_reserve(&t->counts, 2 * branches) &&
          vec_reserve(&t->waiting, branches) && sketch_reset(&t->sketch, SKETCH_FRAMES + branches + frames)) ||
         fail_memory(error);
}

bool tallies_make_room(Tallies *t, size_t branches, size_t frames, Error *error) {
  return (t->sketch.count + branches + frames < t->sketch.capacity && branches <= t->waiting.capacity &&
          branches_have_room(&t->branches, branches) && map_has_room(&t->counts, t->waiting.count + branches)) ||
         make_more_room(t, branches, frames, error);
}

void tallies_free(Tallies *t) {
  branches_free(&t->branches);
  vec_free(&t->sketch);
  keyed_stacks_free(&t->stacks);
  vec_free(&t->list);
  map_free(&t->counts);
  vec_free(&t->waiting);
}
