#include "unwind/unwind.h"

#include "unwind/thunk_branches.h"

// A value in `leaves`, below the main stretch of its function.
enum { LEAF_KNOWN = 1, LEAF_INTERNAL = 2, LEAF_AT_EDGE = 4, LEAF_FLAG_BITS = 3 };

static const ProfiledBinary *image_of(const Unwinder *u) { return u->counts.counters->profiled; }

// NULL if neither end is an instruction of the binary.
static const KnownBranch *look_up_branch(Unwinder *u, const BranchEntry *sampled) {
  FileOffset source = address_map_offset(&u->address_map, sampled->source);
  FileOffset target = address_map_offset(&u->address_map, sampled->target);
  if (!(source | target))
    return NULL;
  const KnownBranch *branch = branches_find(&u->counts.branches, image_of(u), source, target);
  bool is_external = !branch->source && !branch->target;
  u->figures.misfits += branch->is_misfit;
  u->figures.branches += branch->is_misfit && is_external;
  return is_external ? NULL : branch;
}

// Fills `history` with the branches that have an end in the binary, and returns their number.
static size_t look_up_branches(Unwinder *u, const PerfSample *sample) {
  const KnownBranch **history = u->history.items, **next = history;
  const BranchTable table = u->counts.branches;
  const BranchEntry *at = sample->branches, *end = at + sample->branch_count;
  for (; at < end; at++) {
    // Nearly every branch has been seen before, or lies in a library.
    for (const AddressMap address_map = u->address_map; at < end; at++) {
      uint64_t source = at->source - address_map.start, target = at->target - address_map.start;
      uint64_t key = map_key((FileOffset)source + address_map.offset, (FileOffset)target + address_map.offset);
      if (__builtin_expect(count_max(source, target) >= address_map.size, 0)) {
        if (address_map.others)
          break;
        if (count_min(source, target) >= address_map.size)
          continue;
        key = source < target ? key >> 32 << 32 : (FileOffset)key;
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
  u->figures.call_lists += calls == count && count > 1;
  u->figures.histories += calls < count;
  return count;
}

static bool has_branch_inside(Unwinder *u, const PerfSample *sample) {
  for (size_t i = 0; i < sample->branch_count; i++)
    if (look_up_branch(u, &sample->branches[i]))
      return true;
  return false;
}

// 0 after a failure.
static uint64_t describe_leaf(Unwinder *u, FileOffset offset, Error *error) {
  uint64_t leaf = offset ? map_get(&u->leaves, offset) : LEAF_KNOWN;
  CodeCursor cursor;
  bool is_edge;
  if (leaf)
    return leaf;
  if (!profiled_find_instruction(image_of(u), offset, &cursor))
    leaf = LEAF_KNOWN;
  else if (image_is_edge(image_of(u), cursor, u->counts.counters->settings->mends, &is_edge, error))
    leaf = (uint64_t)profiled_function_at(image_of(u), cursor.at->address) << LEAF_FLAG_BITS |
           (is_edge ? LEAF_AT_EDGE : 0) | LEAF_INTERNAL | LEAF_KNOWN;
  return !leaf || map_put(&u->leaves, offset, leaf) || fail_memory(error) ? leaf : 0;
}

// A run of external frames is one frame, and none if it is outermost. An address that follows no call cuts the stack.
static inline Sketched add_return(Unwinder *u, Sketched outer, FileOffset returns_to) {
  FileOffset call;
  if (!profiled_cached_call_before(image_of(u), &u->calls, returns_to, &call))
    return NO_STACK;
  Sketch *sketch = &u->counts.sketch;
  if (call == NO_CALL)
    return EMPTY_STACK;
  return call != EXTERNAL || offset_is_internal(sketch->items[outer].call) ? sketch_push(sketch, outer, call) : outer;
}

// A sample mostly shares its outer frames with the one before.
static Sketched find_callers(Unwinder *u, const PerfSample *sample) {
  TrailStep *trail = u->trail.items;
  size_t count = sample->depth - 1, shared = 0;
  size_t most_shared = u->trail_sketch == u->counts.sketches ? count_min(count, u->trail.count) : 0;
  while (shared < most_shared && trail[shared].returns_to == address_map_frame(&u->address_map, sample, count - shared))
    shared++;
  Sketched stack = shared ? trail[shared - 1].stack : EMPTY_STACK;
  for (size_t i = shared; i < count && stack; i++) {
    FileOffset returns_to = address_map_frame(&u->address_map, sample, count - i);
    stack = add_return(u, stack, returns_to);
    trail[i] = (TrailStep){returns_to, stack};
  }
  u->trail.count = stack ? count : 0;
  u->trail_sketch = u->counts.sketches;
  return stack;
}

// The call that entered the function in which the history ends; NO_CALL if it does not go back that far.
static FileOffset entering_call(const KnownBranch *const *history, size_t count) {
  size_t returns = 0;
  for (size_t i = 0; i < count && history[i]->undo != UNDO_ALL; i++) {
    if (history[i]->undo == UNDO_CALL && !returns--)
      return history[i]->call;
    returns += history[i]->undo == UNDO_RETURN;
  }
  return NO_CALL;
}

static bool lies_in(const ProfiledBinary *profiled, uint64_t address, size_t range) {
  const SymbolRange *code = &profiled->binary->code.ranges.items[range];
  return address - code->start < code->end - code->start || profiled_function_at(profiled, address) == range;
}

// At a function's edge the frame pointer can be the caller's, and the stack then lacks the innermost call.
static Sketched restore_caller(Unwinder *u, Sketched stack, size_t count, size_t range) {
  FileOffset top = u->counts.sketch.items[stack].call, call = entering_call(u->history.items, count);
  if (call != NO_CALL)
    return call == top ? stack : sketch_push(&u->counts.sketch, stack, call);
  // A sample in a thunk belongs to the function that jumped there.
  const KnownBranch *newest = u->history.items[0];
  if (newest->source && profiled_thunk_at(image_of(u), newest->target))
    range = profiled_function_at(image_of(u), profiled_address(image_of(u), newest->source));
  CodeCursor from;
  bool is_whole = profiled_find_instruction(image_of(u), top, &from) && from.at->is_direct &&
                  lies_in(image_of(u), instruction_target(from.at), range);
  return is_whole ? stack : EMPTY_STACK;
}

static uint64_t find_leaf(Unwinder *u, const PerfSample *sample, Error *error) {
  // An offset does not say which file it is in, but the newest branch does.
  bool is_outside =
      !sample->depth || (sample->stack_has_offsets && !address_map_offset(&u->address_map, sample->branches[0].target));
  return describe_leaf(u, is_outside ? EXTERNAL : address_map_frame(&u->address_map, sample, 0), error);
}

static Sketched first_stack(Unwinder *u, const PerfSample *sample, uint64_t leaf, size_t count) {
  Sketched stack = find_callers(u, sample);
  if (leaf & LEAF_AT_EDGE)
    return stack ? restore_caller(u, stack, count, leaf >> LEAF_FLAG_BITS) : NO_STACK;
  const SketchFrame *top = &u->counts.sketch.items[stack];
  return !(leaf & LEAF_INTERNAL) && top->call == EXTERNAL ? top->outer : stack;
}

static bool unwind(Unwinder *u, const PerfSample *sample, uint64_t leaf, size_t count) {
  SampleStats *figures = &u->figures;
  bool with_contexts = u->counts.counters->settings->with_contexts;
  Sketched stack = with_contexts ? first_stack(u, sample, leaf, count) : LOST_STACK;
  if (!stack || !(stack = tallies_add(&u->counts, u->history.items, count, stack, sample->count)))
    return false;
  figures->used = count_sum(figures->used, sample->count);
  if (with_contexts && stack == LOST_STACK)
    figures->broken = count_sum(figures->broken, sample->count);
  if (with_contexts && leaf & LEAF_INTERNAL &&
      !lies_in(image_of(u), profiled_address(image_of(u), u->history.items[0]->target), leaf >> LEAF_FLAG_BITS))
    figures->skewed = count_sum(figures->skewed, sample->count);
  return true;
}

SampleOutcome unwinder_add(Unwinder *u, const PerfSample *sample, Error *error) {
  const GenerationSettings *settings = u->counts.counters->settings;
  if (!address_map_open(&u->address_map, sample->space, u->file))
    return SAMPLE_OUTSIDE;
  if (!vec_reserve(&u->history, sample->branch_count) || !vec_reserve(&u->trail, sample->depth))
    return fail_sample_for_memory(error);
  uint64_t leaf = find_leaf(u, sample, error);
  if (!leaf || !tallies_make_room(&u->counts, sample->branch_count, sample->depth, error))
    return SAMPLE_FAILED;
  PerfSample shortened;
  if (image_of(u)->thunks.count && settings->mends) {
    if (!vec_reserve(&u->shortened, sample->branch_count))
      return fail_sample_for_memory(error);
    shortened = *sample;
    shortened.branches = u->shortened.items;
    shortened.branch_count = thunk_branches_shorten(image_of(u), &u->address_map, sample, u->shortened.items);
    sample = &shortened;
  }
  if (leaf & LEAF_AT_EDGE && !settings->mends) {
    bool is_inside = has_branch_inside(u, sample);
    u->figures.branches += is_inside;
    return is_inside ? SAMPLE_IN_PROLOGUE_OR_EPILOGUE : SAMPLE_OUTSIDE;
  }
  size_t count = look_up_branches(u, sample);
  if (!count)
    return SAMPLE_OUTSIDE;
  if (settings->with_contexts && !sample->depth)
    return SAMPLE_HAS_NO_STACK;
  if (u->address_map.is_assumed)
    u->figures.assumed = count_sum(u->figures.assumed, sample->count);
  return unwind(u, sample, leaf, count) ? SAMPLE_USED : fail_sample_for_memory(error);
}

void unwinder_free(Unwinder *u) {
  tallies_free(&u->counts);
  map_free(&u->calls);
  map_free(&u->leaves);
  vec_free(&u->trail);
  vec_free(&u->history);
  vec_free(&u->shortened);
}
