#include "generate/unwind.h"

// A tally's key is a stack, a branch's slot, and 1 more than the length of the range after it, or 0 for none.
enum { STACK_SHIFT = BRANCH_SLOT_BITS + RANGE_BITS };
enum { MAX_TALLY_SLOTS = 1 << 18, MAX_STACKS = 1 << 17 };

_Static_assert(MAX_STACKS + MAX_STACK_DEPTH + 2 * MAX_BRANCHES < 1 << (64 - STACK_SHIFT), "a stack must fit its key");

// A value in `leaves`, below the stretch.
enum { LEAF_KNOWN = 1, LEAF_INTERNAL = 2, LEAF_AT_EDGE = 4, LEAF_FLAG_BITS = 3 };

static bool is_ours(const Mapping *mapping, uint32_t file) {
  return mapping->file == file && (mapping->kind == MAPPING_WANTED || mapping->kind == MAPPING_ASSUMED);
}

static Window window_on(const Mapping *mapping, const AddressSpace *others) {
  uint64_t size = count_min(mapping->end - mapping->start, count_subtract(NO_CALL, mapping->offset));
  return (Window){mapping->start, size, (Offset)mapping->offset, others};
}

// NULL if the process has not mapped the binary.
static const Mapping *open_window(Unwinder *u, const AddressSpace *space) {
  const Mapping *first = NULL;
  bool has_others = false;
  for (size_t i = 0; i < space->count && !has_others; i++)
    if (is_ours(&space->items[i], u->file)) {
      has_others = first;
      first = first ? first : &space->items[i];
    }
  if (first)
    u->window = window_on(first, has_others ? space : NULL);
  return first;
}

static Window move_window(Window window, uint32_t file, uint64_t address) {
  const Mapping *mapping = space_find(window.others, address);
  return mapping && is_ours(mapping, file) ? window_on(mapping, window.others) : window;
}

static inline Offset translate(Window *window, uint32_t file, uint64_t address) {
  if (__builtin_expect(window->others && address - window->start >= window->size, 0))
    *window = move_window(*window, file, address);
  return address - window->start < window->size ? window->offset + (Offset)(address - window->start) : EXTERNAL;
}

static bool settle_tally(Unwinder *u, MapSlot tally, Error *error) {
  StackId stack = (StackId)(tally.key >> STACK_SHIFT);
  const KnownBranch *branch = &u->branches.slots[tally.key >> RANGE_BITS & ((1 << BRANCH_SLOT_BITS) - 1)];
  Offset span = tally.key & ((1 << RANGE_BITS) - 1);
  if (span && !ledger_count_range(u->ledger, &u->stacks, stack, map_key(branch->target, branch->target + span - 1),
                                  tally.value, error))
    return false;
  if (!branch->target)
    return true;
  // The unwinding has already made that stack.
  stack = branch->source ? branch_undo(branch, &u->stacks.stacks, stack) : LOST_STACK;
  return ledger_count_branch(u->ledger, &u->stacks, stack, map_key(branch->source, branch->target), tally.value, error);
}

bool unwinder_settle(Unwinder *u, Error *error) {
  if (!u->tallies.count)
    return true;
  pthread_mutex_lock(&u->ledger->lock);
  bool ok = true;
  for (size_t i = 0; ok && i < u->tallies.capacity; i++)
    ok = !u->tallies.slots[i].key || settle_tally(u, u->tallies.slots[i], error);
  pthread_mutex_unlock(&u->ledger->lock);
  map_clear(&u->tallies);
  return ok;
}

static bool forget_stacks(Unwinder *u) {
  u->trail.count = 0;
  map_clear(&u->returns);
  map_clear(&u->stacks.keys);
  return stacks_reset(&u->stacks.stacks) && map_reserve(&u->returns, 1);
}

// Tallies name stacks and slots, so they are settled before either changes.
static bool make_room(Unwinder *u, const PerfSample *sample, Error *error) {
  size_t count = sample->branch_count, stacks = u->stacks.stacks.frames.count;
  bool needs_slots = !branches_have_room(&u->branches, count);
  bool needs_stacks = !stacks || count_max(stacks, u->returns.count) > MAX_STACKS;
  bool is_full = !map_has_room(&u->tallies, count) && u->tallies.capacity >= MAX_TALLY_SLOTS;
  if ((needs_slots || needs_stacks || is_full) && !unwinder_settle(u, error))
    return false;
  return ((!needs_slots || branches_make_room(&u->branches, count)) && (!needs_stacks || forget_stacks(u)) &&
          map_reserve(&u->tallies, count) && vec_reserve(&u->history, count) && vec_reserve(&u->waiting, count) &&
          vec_reserve(&u->trail, sample->depth)) ||
         fail_memory(error);
}

// Fills `history` with the branches that have an end in the binary, and returns their number.
static size_t look_up_branches(Unwinder *u, const PerfSample *sample) {
  const KnownBranch **history = u->history.items;
  const Image *image = u->ledger->image;
  Window window = u->window;
  size_t count = 0;
  for (const Branch *at = sample->branches, *end = at + sample->branch_count; at < end; at++) {
    Offset source = translate(&window, u->file, at->source), target = translate(&window, u->file, at->target);
    if (!(source | target))
      continue;
    const KnownBranch *branch = history[count++] = branches_find(&u->branches, image, source, target);
    if (__builtin_expect(branch->is_ordinary, 1))
      continue;
    bool is_external = !branch->source && !branch->target;
    count -= is_external;
    u->figures.misfits += branch->is_misfit;
    u->figures.branches += branch->is_misfit && is_external;
  }
  u->figures.branches += count;
  size_t calls = 0;
  while (calls < count && history[calls]->undo == UNDO_CALL)
    calls++;
  u->figures.only_calls += calls == count && count > 1 ? count : 0;
  u->window = window;
  return count;
}

static inline Offset frame_offset(Window *window, uint32_t file, const PerfSample *sample, size_t index) {
  uint64_t address = sample->stack[index];
  if (sample->stack_has_offsets)
    return address < NO_CALL ? (Offset)address : EXTERNAL;
  return translate(window, file, address);
}

// 0 after a failure.
static uint64_t describe_leaf(Unwinder *u, Offset offset, Error *error) {
  uint64_t leaf = offset ? map_get(&u->leaves, offset) : LEAF_KNOWN;
  CodeCursor cursor;
  bool is_edge;
  if (leaf)
    return leaf;
  if (!image_find(u->ledger->image, offset, &cursor))
    leaf = LEAF_KNOWN;
  else if (image_is_edge(u->ledger->image, cursor, &is_edge, error))
    leaf = cursor.stretch << LEAF_FLAG_BITS | (is_edge ? LEAF_AT_EDGE : 0) | LEAF_INTERNAL | LEAF_KNOWN;
  return !leaf || map_put(&u->leaves, offset, leaf) || fail_memory(error) ? leaf : 0;
}

// A run of external frames is one frame, and none if it is outermost. An address that follows no call cuts the stack.
static StackId add_return(Unwinder *u, StackId outer, Offset returns_to) {
  Stacks *stacks = &u->stacks.stacks;
  Offset call = image_call_before(u->ledger->image, returns_to);
  StackId stack = outer;
  if (call == NO_CALL)
    stack = EMPTY_STACK;
  else if (call != EXTERNAL || frame_is_in_context(stack_top(stacks, outer)))
    stack = stacks_push(stacks, outer, call);
  return map_put(&u->returns, map_key(outer, returns_to), stack) ? stack : NO_STACK;
}

// A sample mostly shares its outer frames with the one before.
static StackId find_callers(Unwinder *u, const PerfSample *sample) {
  Window window = u->window;
  TrailStep *trail = u->trail.items;
  size_t count = sample->depth - 1, shared = 0, most_shared = count_min(count, u->trail.count);
  while (shared < most_shared && trail[shared].returns_to == frame_offset(&window, u->file, sample, count - shared))
    shared++;
  StackId stack = shared ? trail[shared - 1].stack : EMPTY_STACK;
  for (size_t i = shared; i < count && stack; i++) {
    Offset returns_to = frame_offset(&window, u->file, sample, count - i);
    StackId known = (StackId)map_probe(&u->returns, map_key(stack, returns_to))->value;
    stack = known ? known : add_return(u, stack, returns_to);
    trail[i] = (TrailStep){returns_to, stack};
  }
  if (shared < count)
    u->trail.count = stack ? count : 0;
  return stack;
}

// The call that entered the function in which the history ends; NO_CALL if it does not go back that far.
static Offset entering_call(const KnownBranch *const *history, size_t count) {
  size_t returns = 0;
  for (size_t i = 0; i < count && history[i]->undo != UNDO_ALL; i++) {
    if (history[i]->undo == UNDO_CALL && !returns--)
      return history[i]->call;
    returns += history[i]->undo == UNDO_RETURN;
  }
  return NO_CALL;
}

static bool calls_directly(const Image *image, Offset call, size_t stretch) {
  CodeCursor from, to;
  return image_find(image, call, &from) && from.at->is_direct &&
         code_find(&image->binary->code, instruction_target(from.at), &to) && to.stretch == stretch;
}

// At a function's edge the frame pointer can be the caller's, and the stack then lacks the innermost call.
static StackId restore_caller(Unwinder *u, StackId stack, size_t count, size_t stretch) {
  Offset top = stack_top(&u->stacks.stacks, stack).call, call = entering_call(u->history.items, count);
  if (call != NO_CALL)
    return call == top ? stack : stacks_push(&u->stacks.stacks, stack, call);
  return calls_directly(u->ledger->image, top, stretch) ? stack : EMPTY_STACK;
}

// Goes from the newest branch to the oldest, and returns the callers before that one.
static StackId tally_history(Unwinder *u, StackId stack, size_t count, uint64_t weight) {
  const KnownBranch *const *history = u->history.items;
  uint64_t *keys = u->waiting.items;
  Offset end = EXTERNAL; // The source of the next newer branch.
  for (size_t i = 0; i < count; i++) {
    const KnownBranch *branch = history[i];
    uint64_t span = 0;
    if (end && end - branch->target <= branch->reach - branch->target && branch->target)
      span = end - branch->target + 1;
    else if (i && (end || branch->target))
      stack = LOST_STACK;
    keys[i] = (uint64_t)stack << STACK_SHIFT | (uint64_t)(branch - u->branches.slots) << RANGE_BITS | span;
    map_prefetch(&u->tallies, keys[i]);
    stack = branch_undo(branch, &u->stacks.stacks, stack);
    if (!stack)
      return NO_STACK;
    end = branch->source;
  }
  for (size_t i = 0; i < count; i++) {
    uint64_t *tally = map_claim(&u->tallies, keys[i]);
    *tally = count_sum(*tally, weight);
  }
  return stack;
}

static uint64_t find_leaf(Unwinder *u, const PerfSample *sample, Error *error) {
  // An offset does not say which file it is in, but the newest branch does.
  bool is_outside = !sample->depth ||
                    (sample->stack_has_offsets && !translate(&u->window, u->file, sample->branches[0].target));
  return describe_leaf(u, is_outside ? EXTERNAL : frame_offset(&u->window, u->file, sample, 0), error);
}

static StackId first_stack(Unwinder *u, const PerfSample *sample, uint64_t leaf, size_t count) {
  StackId stack = find_callers(u, sample);
  if (leaf & LEAF_AT_EDGE)
    return stack ? restore_caller(u, stack, count, leaf >> LEAF_FLAG_BITS) : NO_STACK;
  StackFrame top = stack_top(&u->stacks.stacks, stack);
  return !(leaf & LEAF_INTERNAL) && top.call == EXTERNAL ? top.outer : stack;
}

SampleFate unwinder_take(Unwinder *u, const PerfSample *sample, Error *error) {
  const Settings *settings = u->ledger->settings;
  const Mapping *mapping = open_window(u, sample->space);
  if (!mapping)
    return SAMPLE_OUTSIDE;
  if (!make_room(u, sample, error))
    return SAMPLE_FAILED;
  size_t count = look_up_branches(u, sample);
  if (!count)
    return SAMPLE_OUTSIDE;
  if (settings->with_contexts && !sample->depth)
    return SAMPLE_HAS_NO_STACK;
  uint64_t leaf = find_leaf(u, sample, error);
  if (!leaf)
    return SAMPLE_FAILED;
  if (leaf & LEAF_AT_EDGE && !settings->mends)
    return SAMPLE_AT_EDGE;

  StackId stack = settings->with_contexts ? first_stack(u, sample, leaf, count) : LOST_STACK;
  stack = stack ? tally_history(u, stack, count, sample->count) : NO_STACK;
  if (!stack) {
    (void)fail_memory(error);
    return SAMPLE_FAILED;
  }
  UnwindFigures *figures = &u->figures;
  const KnownBranch *newest = u->history.items[0];
  figures->used = count_sum(figures->used, sample->count);
  if (mapping->kind == MAPPING_ASSUMED)
    figures->assumed = count_sum(figures->assumed, sample->count);
  if (settings->with_contexts && stack == LOST_STACK)
    figures->broken = count_sum(figures->broken, sample->count);
  if (settings->with_contexts && leaf & LEAF_INTERNAL && (!newest->target || newest->stretch != leaf >> LEAF_FLAG_BITS))
    figures->skewed = count_sum(figures->skewed, sample->count);
  return SAMPLE_USED;
}

void unwinder_free(Unwinder *u) {
  branches_free(&u->branches);
  stacks_free(&u->stacks.stacks);
  map_free(&u->stacks.keys);
  map_free(&u->returns);
  map_free(&u->leaves);
  map_free(&u->tallies);
  vec_free(&u->trail);
  vec_free(&u->history);
  vec_free(&u->waiting);
  *u = (Unwinder){.ledger = u->ledger, .file = u->file};
}
