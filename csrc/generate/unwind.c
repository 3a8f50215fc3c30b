#include "generate/unwind.h"

// A tally's key is a stack, a branch's number, and 1 more than the length of the range after it, or 0 for none.
enum { STACK_SHIFT = BRANCH_BITS + RANGE_BITS };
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
  const KnownBranch *branch = &u->branches.list.items[tally.key >> RANGE_BITS & ((1 << BRANCH_BITS) - 1)];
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

__attribute__((noinline)) static void add_waiting(Unwinder *u) {
  uint64_t weight = u->waiting_weight;
  const Waiting *at = u->waiting.items;
  for (size_t left = u->waiting.count; left; left--, at++) {
    uint64_t *tally = __builtin_expect(at->home->key == at->key, 1) ? &at->home->value : map_claim(&u->tallies, at->key);
    *tally = count_sum(*tally, weight);
  }
  u->waiting.count = 0;
}

bool unwinder_settle(Unwinder *u, Error *error) {
  add_waiting(u);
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
  return keyed_stacks_reset(&u->stacks) && map_reserve(&u->calls, 1);
}

// Tallies name stacks and branches, so they are settled before either is forgotten.
static bool make_more_room(Unwinder *u, const PerfSample *sample, Error *error) {
  add_waiting(u);
  size_t count = sample->branch_count, stacks = u->stacks.stacks.frames.count;
  bool forgets_branches = u->branches.list.count + count >= 1 << BRANCH_BITS;
  bool forgets_stacks = !stacks || stacks > MAX_STACKS;
  bool is_full = !map_has_room(&u->tallies, 2 * count) && u->tallies.capacity >= MAX_TALLY_SLOTS;
  if ((forgets_branches || forgets_stacks || is_full) && !unwinder_settle(u, error))
    return false;
  if (forgets_branches)
    branches_free(&u->branches);
  return ((branches_have_room(&u->branches, count) || branches_make_room(&u->branches, count)) &&
          (!forgets_stacks || forget_stacks(u)) && map_reserve(&u->tallies, 2 * count) &&
          vec_reserve(&u->history, count) && vec_reserve(&u->waiting, count) &&
          vec_reserve(&u->trail, sample->depth)) ||
         fail_memory(error);
}

static bool make_room(Unwinder *u, const PerfSample *sample, Error *error) {
  size_t count = sample->branch_count;
  return (branches_have_room(&u->branches, count) && map_has_room(&u->tallies, u->waiting.count + count) &&
          u->stacks.stacks.frames.count <= MAX_STACKS && count <= count_min(u->history.capacity, u->waiting.capacity) &&
          sample->depth <= u->trail.capacity) ||
         make_more_room(u, sample, error);
}

// NULL if neither end is an instruction of the binary.
static const KnownBranch *look_up_branch(Unwinder *u, const Branch *sampled) {
  Offset source = translate(&u->window, u->file, sampled->source);
  Offset target = translate(&u->window, u->file, sampled->target);
  if (!(source | target))
    return NULL;
  const KnownBranch *branch = branches_find(&u->branches, u->ledger->image, source, target);
  bool is_external = !branch->source && !branch->target;
  u->figures.misfits += branch->is_misfit;
  u->figures.branches += branch->is_misfit && is_external;
  return is_external ? NULL : branch;
}

// Fills `history` with the branches that have an end in the binary, and returns their number.
__attribute__((noinline)) static size_t look_up_branches(Unwinder *u, const PerfSample *sample) {
  const KnownBranch **history = u->history.items, **next = history;
  const BranchTable table = u->branches;
  const Branch *at = sample->branches, *end = at + sample->branch_count;
  for (; at < end; at++) {
    // Nearly every branch has been seen before, or lies in a library.
    for (const Window window = u->window; at < end; at++) {
      uint64_t source = at->source - window.start, target = at->target - window.start;
      uint64_t key = map_key((Offset)source + window.offset, (Offset)target + window.offset);
      if (__builtin_expect(count_max(source, target) >= window.size, 0)) {
        if (window.others)
          break;
        if (count_min(source, target) >= window.size)
          continue;
        key = source < target ? key >> 32 << 32 : (Offset)key;
      }
      const KnownBranch *branch = branches_guess(&table, key);
      if (__builtin_expect(branch->key != key || !branch->is_ordinary, 0))
        break;
      *next++ = branch;
    }
    if (at == end)
      break;
    *next = look_up_branch(u, at);
    next += *next != NULL;
  }
  size_t count = (size_t)(next - history), calls = 0;
  while (calls < count && history[calls]->undo == UNDO_CALL)
    calls++;
  u->figures.branches += count;
  u->figures.only_calls += calls == count && count > 1 ? count : 0;
  return count;
}

static bool has_branch_inside(Unwinder *u, const PerfSample *sample) {
  for (size_t i = 0; i < sample->branch_count; i++)
    if (look_up_branch(u, &sample->branches[i]))
      return true;
  return false;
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
static inline StackId add_return(Unwinder *u, StackId outer, Offset returns_to) {
  uint64_t known = returns_to ? map_probe(&u->calls, returns_to)->value : EXTERNAL + 1;
  if (!known && !map_put(&u->calls, returns_to, known = image_call_before(u->ledger->image, returns_to) + 1ULL))
    return NO_STACK;
  Offset call = (Offset)(known - 1);
  Stacks *stacks = &u->stacks.stacks;
  if (call == NO_CALL)
    return EMPTY_STACK;
  return call != EXTERNAL || frame_is_in_context(stack_top(stacks, outer)) ? stacks_push(stacks, outer, call) : outer;
}

// A sample mostly shares its outer frames with the one before.
__attribute__((noinline)) static StackId find_callers(Unwinder *u, const PerfSample *sample) {
  Window window = u->window;
  TrailStep *trail = u->trail.items;
  size_t count = sample->depth - 1, shared = 0, most_shared = count_min(count, u->trail.count);
  while (shared < most_shared && trail[shared].returns_to == frame_offset(&window, u->file, sample, count - shared))
    shared++;
  StackId stack = shared ? trail[shared - 1].stack : EMPTY_STACK;
  for (size_t i = shared; i < count && stack; i++) {
    Offset returns_to = frame_offset(&window, u->file, sample, count - i);
    stack = add_return(u, stack, returns_to);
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
  Offset top = stack_top(&u->stacks.stacks, stack)->call, call = entering_call(u->history.items, count);
  if (call != NO_CALL)
    return call == top ? stack : stacks_push(&u->stacks.stacks, stack, call);
  return calls_directly(u->ledger->image, top, stretch) ? stack : EMPTY_STACK;
}

// Goes from the newest branch to the oldest, and returns the callers before that one.
__attribute__((noinline)) static StackId tally_history(Unwinder *u, StackId stack, size_t count, uint64_t weight) {
  const KnownBranch *const *history = u->history.items;
  Waiting *waiting = u->waiting.items;
  const KnownBranch *known = u->branches.list.items;
  add_waiting(u);
  const Map tallies = u->tallies;
  Offset end = EXTERNAL; // The source of the next newer branch.
  for (size_t i = 0; i < count; i++) {
    const KnownBranch *branch = history[i];
    uint64_t span = (uint64_t)end - branch->target + 1;
    if (__builtin_expect(span - 1 >= branch->reach, 0)) {
      span = 0;
      stack = i && (end || branch->target) ? LOST_STACK : stack;
    }
    uint64_t key = (uint64_t)stack << STACK_SHIFT | (uint64_t)(branch - known) << RANGE_BITS | span;
    waiting[i] = (Waiting){key, &tallies.slots[map_home(key, tallies.capacity)]};
    __builtin_prefetch(waiting[i].home);
    if (branch->undo && !(stack = branch_undo(branch, &u->stacks.stacks, stack)))
      return NO_STACK;
    end = branch->source;
  }
  u->waiting.count = count;
  u->waiting_weight = weight;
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
  const StackFrame *top = stack_top(&u->stacks.stacks, stack);
  return !(leaf & LEAF_INTERNAL) && top->call == EXTERNAL ? top->outer : stack;
}

SampleFate unwinder_take(Unwinder *u, const PerfSample *sample, Error *error) {
  const Settings *settings = u->ledger->settings;
  const Mapping *mapping = open_window(u, sample->space);
  if (!mapping)
    return SAMPLE_OUTSIDE;
  if (!make_room(u, sample, error))
    return SAMPLE_FAILED;
  uint64_t leaf = find_leaf(u, sample, error);
  if (!leaf)
    return SAMPLE_FAILED;
  if (leaf & LEAF_AT_EDGE && !settings->mends) {
    bool is_inside = has_branch_inside(u, sample);
    u->figures.branches += is_inside;
    return is_inside ? SAMPLE_AT_EDGE : SAMPLE_OUTSIDE;
  }
  size_t count = look_up_branches(u, sample);
  if (!count)
    return SAMPLE_OUTSIDE;
  if (settings->with_contexts && !sample->depth)
    return SAMPLE_HAS_NO_STACK;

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
  keyed_stacks_free(&u->stacks);
  map_free(&u->calls);
  map_free(&u->leaves);
  map_free(&u->tallies);
  vec_free(&u->trail);
  vec_free(&u->history);
  vec_free(&u->waiting);
  *u = (Unwinder){.ledger = u->ledger, .file = u->file};
}
