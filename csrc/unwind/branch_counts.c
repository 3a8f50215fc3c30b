// Counts the branches of samples with branch records (LBR) by virtual unwinding, as llvm-profgen's VirtualUnwinder
// does. It walks a sample's branches from the newest to the oldest, and undoes each call and return on the sampled
// stack, so that every branch and every range between two branches is counted under the callers that it really had.
// These counts become the line and call counts of a context-sensitive profile.
//
// This is the hottest loop in generating a profile. Each branch costs one addition in a thread's own hash table, under
// a rolling hash of the stack. The addition is put off until the next sample, by when its slot has been prefetched. A
// stack starts out pending, that is, hashed but not interned, and is interned only if it makes a new entry in the
// table.
#include "unwind/branch_counts.h"

enum { BRANCH_AND_RANGE_BITS = BRANCH_BITS + RANGE_BITS };
// The table is flushed when it is full at this many slots, or when the thread has interned this many stacks.
enum { MAX_TABLE_SLOTS = 1 << 18, MAX_STACKS = 1 << 17 };
// There is room for about this many pending frames, which is few enough to stay in the processor's nearest caches.
enum { PENDING_FRAMES = 1024 };

// The limit on stacks is checked only in make_room, so an id can exceed it by the stacks that are interned in between.
_Static_assert(MAX_STACKS + MAX_TABLE_SLOTS + 4 * (MAX_STACK_DEPTH + MAX_BRANCHES) < 1 << (64 - BRANCH_AND_RANGE_BITS),
               "a stack's id must fit in a key");

// Leaves only the empty stacks, and room for `room` frames. Fails only when memory runs out.
static bool reset_pending(PendingStacks *pending, size_t room) {
  pending->count = 0;
  if (!vec_reserve(pending, room + LOST_STACK + 1))
    return false;
  for (StackId id = NO_STACK; id <= LOST_STACK; id++)
    pending->items[pending->count++] = (PendingFrame){hash_pair(id, 0), id, NO_CALL, id};
  return true;
}

// Interns a pending stack, or returns NO_STACK when memory runs out. Frames must be interned from the outside in. To
// need no recursion, the walk outwards reverses the `outer` links, and the walk back restores them.
static StackId intern_pending(PendingFrame *frames, PendingStackId stack, Stacks *stacks) {
  PendingStackId inner = NO_STACK;
  while (!frames[stack].interned) {
    PendingStackId outer = frames[stack].outer;
    frames[stack].outer = inner;
    inner = stack;
    stack = outer;
  }
  while (inner) {
    PendingStackId next = frames[inner].outer;
    frames[inner].outer = stack;
    frames[inner].interned = stacks_push(stacks, frames[stack].interned, frames[inner].call);
    stack = inner;
    inner = next;
  }
  return frames[stack].interned;
}

// The lowest bit is set because no key of a Map may be 0.
static inline uint64_t hash_of(uint64_t stack_hash, BranchAndRange counted) { return (stack_hash ^ counted << 1) | 1; }

// Records what a new hash stands for. The function is kept out of line, so that the loop that calls it stays tight.
__attribute__((noinline)) static bool add_key(BranchCounts *c, const DeferredCount *deferred, uint64_t hash) {
  uint64_t stack = intern_pending(c->pending.items, deferred->stack, &c->stacks.stacks);
  return stack && vec_push(&c->keys, (BranchCountKey){hash, stack << BRANCH_AND_RANGE_BITS | deferred->counted});
}

// Adds the previous sample's counts to the table.
static bool add_deferred(BranchCounts *c) {
  const PendingFrame *frames = c->pending.items;
  const DeferredCount *at = c->deferred.items;
  uint64_t weight = c->deferred_weight;
  for (size_t left = c->deferred.count; left; left--, at++) {
    uint64_t hash = hash_of(frames[at->stack].hash, at->counted), *count = &at->home->value;
    // The key is nearly always in its first slot. If not, its slot is claimed, and a count of 0 shows a new key.
    if (__builtin_expect(at->home->key != hash, 0) && !*(count = map_claim_first(&c->table, hash)) &&
        !add_key(c, at, hash))
      return false;
    *count = count_sum(*count, weight);
  }
  c->deferred.count = 0;
  return true;
}

// Each step pairs a branch with the range from its target to the next newer branch, defers their count under the
// current stack, and then undoes the branch. The newest branch has no range.
PendingStackId branch_counts_add(BranchCounts *c, const KnownBranch *const *history, size_t count, PendingStackId stack,
                                 uint64_t weight) {
  if (!add_deferred(c))
    return NO_STACK;
  const Map table = c->table;
  PendingStacks pending = c->pending;
  DeferredCount *deferred = c->deferred.items;
  FileOffset end = EXTERNAL; // The source of the next newer branch, where the range after this one ends.
  for (size_t i = 0; i < count; i++) {
    const KnownBranch *branch = history[i];
    BranchAndRange counted = (BranchAndRange)branch->index << RANGE_BITS;
    // A range that the code does not allow means that branches are missing, so the callers are unknown from here on. A
    // range with both ends outside the binary is only time spent in a library.
    if (__builtin_expect((uint64_t)end - branch->target < branch->reach, 1))
      counted += end - branch->target + 1;
    else if (i && (end || branch->target))
      stack = LOST_STACK;
    const PendingFrame *top = &pending.items[stack];
    MapSlot *home = &table.slots[map_home(hash_of(top->hash, counted), table.capacity)];
    __builtin_prefetch(home);
    deferred[i] = (DeferredCount){home, counted, stack};
    end = branch->source;
    if (branch->undo == UNDO_NOTHING)
      continue;
    if (branch->undo == UNDO_CALL)
      stack = top->call == branch->call ? top->outer : stack;
    else
      stack = branch->undo == UNDO_RETURN ? pending_stacks_push(&pending, stack, branch->call) : LOST_STACK;
  }
  c->pending.count = pending.count;
  c->deferred.count = count;
  c->deferred_weight = weight;
  return stack;
}

// Returns the callers of a branch's source, given those of its target, as branch_counts_add does for pending stacks. A
// branch from outside the binary counts under no callers.
static StackId undo_branch(const KnownBranch *branch, Stacks *stacks, StackId stack) {
  const StackFrame *top = stacks_top(stacks, stack);
  if (!branch->source || branch->undo == UNDO_ALL)
    return LOST_STACK;
  if (branch->undo == UNDO_RETURN)
    return stacks_push(stacks, stack, branch->call);
  return branch->undo == UNDO_CALL && top->call == branch->call ? top->outer : stack;
}

// Adds one entry to the counters. Its range, and any entry into a function (an arrival), count under the entry's stack.
// Its branch counts under the stack that held before the branch was taken.
static bool flush_entry(BranchCounts *c, BranchCountKey entry, Error *error) {
  uint64_t count = map_get(&c->table, entry.hash);
  StackId stack = (StackId)(entry.key >> BRANCH_AND_RANGE_BITS);
  const KnownBranch *branch = &c->branches.list.items[entry.key >> RANGE_BITS & ((1 << BRANCH_BITS) - 1)];
  FileOffset target = branch->target, length = entry.key & ((1 << RANGE_BITS) - 1);
  if (!target)
    return true;
  if (length && !counters_add_range(c->counters, &c->stacks, stack, target, target + length - 1, count, error))
    return false;
  if (branch->enters_symbol && counters_have_arrivals(c->counters) &&
      !counters_add_branch(c->counters, &c->stacks, stack, NO_CALL, target, count, error))
    return false;
  stack = undo_branch(branch, &c->stacks.stacks, stack);
  return (stack || fail_memory(error)) &&
         counters_add_branch(c->counters, &c->stacks, stack, branch->source, target, count, error);
}

bool branch_counts_flush(BranchCounts *c, Error *error) {
  if (!add_deferred(c))
    return fail_memory(error);
  pthread_mutex_lock(&c->counters->lock);
  bool ok = true;
  for (size_t i = 0; ok && i < c->keys.count; i++) {
    if (i + PREFETCH_DISTANCE < c->keys.count)
      __builtin_prefetch(&c->table.slots[map_home(c->keys.items[i + PREFETCH_DISTANCE].hash, c->table.capacity)]);
    ok = flush_entry(c, c->keys.items[i], error);
  }
  pthread_mutex_unlock(&c->counters->lock);
  c->keys.count = 0;
  map_clear(&c->table);
  return ok;
}

// The table's keys name stacks and branches, so it is flushed before either are forgotten. The table gets room for two
// samples, because one sample's counts are still deferred when the next reserves its room. There are no stacks only on
// the first call, which sets them up.
static bool make_room(BranchCounts *c, size_t branches, size_t frames, Error *error) {
  if (!add_deferred(c))
    return fail_memory(error);
  size_t stacks = c->stacks.stacks.frames.count;
  bool forgets_branches = c->branches.list.count + branches >= 1 << BRANCH_BITS;
  bool forgets_stacks = !stacks || stacks > MAX_STACKS;
  bool is_full = !map_has_room(&c->table, 2 * branches) && c->table.capacity >= MAX_TABLE_SLOTS;
  if ((forgets_branches || forgets_stacks || is_full) && !branch_counts_flush(c, error))
    return false;
  if (forgets_branches)
    branch_table_free(&c->branches);
  c->previous.count = 0;
  return (branch_table_reserve(&c->branches, branches) && (!forgets_stacks || keyed_stacks_reset(&c->stacks)) &&
          map_reserve(&c->table, 2 * branches) && vec_reserve(&c->deferred, branches) &&
          reset_pending(&c->pending, PENDING_FRAMES + branches + frames)) ||
         fail_memory(error);
}

bool branch_counts_reserve(BranchCounts *c, size_t branches, size_t frames, Error *error) {
  return (c->pending.count + branches + frames < c->pending.capacity && branches <= c->deferred.capacity &&
          branch_table_has_room(&c->branches, branches) && map_has_room(&c->table, c->deferred.count + branches)) ||
         make_room(c, branches, frames, error);
}

void branch_counts_free(BranchCounts *c) {
  branch_table_free(&c->branches);
  vec_free(&c->pending);
  vec_free(&c->previous);
  keyed_stacks_free(&c->stacks);
  vec_free(&c->keys);
  map_free(&c->table);
  vec_free(&c->deferred);
}
