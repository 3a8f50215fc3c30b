// Prepares each sample with branch records (LBR) for virtual unwinding, which finds the calling context of each branch,
// so that a profile can have counts by context. The rules are those of llvm-profgen's PerfReader. This file drops the
// branches that lie outside the binary, looks up the rest, and turns the return addresses of the sampled stack into
// calls. branch_counts.c then walks the branches and counts them.
//
// The setting `mends` turns on two corrections to llvm-profgen's rules. A sample in a prologue or an epilogue gets its
// missing caller back, and is not dropped. Detours through thunks, such as retpolines, are taken out of the branches.
#include "unwind/unwind.h"

// A leaf is the sampled address, the innermost frame of a stack. What is known about one is packed into an integer:
// these flags in the low bits, and above them its function, as the index of the symbol range with the entry.
enum { LEAF_KNOWN = 1, LEAF_INTERNAL = 2, LEAF_IN_PROLOGUE_OR_EPILOGUE = 4, LEAF_FLAG_BITS = 3 };

static const ProfiledBinary *binary_of(const Unwinder *u) { return u->counts.counters->profiled; }

// Looks up one branch the slow way. Returns NULL if neither end is an instruction of the binary.
static const KnownBranch *look_up_branch(Unwinder *u, const BranchEntry *sampled) {
  FileOffset source = address_map_offset(&u->address_map, sampled->source);
  FileOffset target = address_map_offset(&u->address_map, sampled->target);
  if (!(source | target))
    return NULL;
  const KnownBranch *branch = branch_table_find(&u->counts.branches, binary_of(u), source, target);
  bool is_external = !branch->source && !branch->target;
  u->stats.misfits += branch->is_misfit;
  // A misfit is a branch that does not fit the code. One that is dropped here misses look_up_branches' total.
  u->stats.branches += branch->is_misfit && is_external;
  return is_external ? NULL : branch;
}

// Fills `history` with the branches that have an end in the binary, and returns their number. Also notes whether they
// are all calls, which suggests a recording with `--call-graph lbr`.
static size_t look_up_branches(Unwinder *u, const PerfSample *sample) {
  const KnownBranch **history = u->history.items, **next = history;
  const BranchTable table = u->counts.branches;
  const BranchEntry *at = sample->branches, *end = at + sample->branch_count;
  for (; at < end; at++) {
    // This inner loop is the fast path, for a branch that has been seen before or that lies in another library. It
    // breaks out for any other.
    for (const AddressMap map = u->address_map; at < end; at++) {
      uint64_t source = at->source - map.start, target = at->target - map.start;
      uint64_t key = map_key((FileOffset)source + map.offset, (FileOffset)target + map.offset);
      if (__builtin_expect(count_max(source, target) >= map.size, 0)) {
        if (map.others)
          break;
        if (count_min(source, target) >= map.size)
          continue;
        // One end is outside the binary, and its half of the key becomes EXTERNAL.
        key = source < target ? key >> 32 << 32 : (FileOffset)key;
      }
      const KnownBranch *branch = branch_table_guess(&table, key);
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
  u->stats.branches += count;
  u->stats.call_lists += calls == count && count > 1;
  u->stats.histories += calls < count;
  return count;
}

static bool has_branch_inside(Unwinder *u, const PerfSample *sample) {
  for (size_t i = 0; i < sample->branch_count; i++)
    if (look_up_branch(u, &sample->branches[i]))
      return true;
  return false;
}

// Copies a sample's branches to `out` without their detours through thunks, and returns how many are left. A retpoline
// reaches its callee by two calls and a return, which would unwind as a return that matches no call.
//
// A branch to a thunk that forwards gets the target that the thunk chose. A jump to a return thunk goes straight to the
// thunk's return instruction, which then unwinds like any other. If the sample was taken in a thunk, the branch that
// entered the thunk becomes the newest.
static size_t remove_thunks(Unwinder *u, const PerfSample *sample, BranchEntry *out) {
  size_t count = 0;
  const BranchEntry *leaving = NULL; // The branch that left a thunk, while the older one that entered it is to come.
  for (const BranchEntry *branch = sample->branches; branch < sample->branches + sample->branch_count; branch++) {
    ThunkKind entered = profiled_thunk_at(binary_of(u), address_map_offset(&u->address_map, branch->target));
    if (profiled_thunk_at(binary_of(u), address_map_offset(&u->address_map, branch->source))) {
      leaving = entered ? leaving : branch;
      continue;
    }
    BranchEntry direct = *branch;
    if (leaving && entered == THUNK_RETURNS)
      out[count++] = *leaving;
    if (leaving && entered)
      direct.target = entered == THUNK_RETURNS ? leaving->source : leaving->target;
    out[count++] = direct;
    leaving = NULL;
  }
  return count;
}

// Returns what is known about the sampled address, as LEAF_ flags and a function, or 0 after a failure.
static uint64_t classify_leaf(Unwinder *u, const PerfSample *sample, Error *error) {
  // A stack of offsets does not say which file its first frame is in, but the newest branch's target does.
  bool is_outside =
      !sample->depth || (sample->stack_has_offsets && !address_map_offset(&u->address_map, sample->branches[0].target));
  FileOffset offset = is_outside ? EXTERNAL : address_map_frame(&u->address_map, sample, 0);
  uint64_t leaf = offset ? map_get(&u->leaves, offset) : LEAF_KNOWN;
  if (leaf)
    return leaf;
  CodeCursor cursor;
  bool is_in;
  if (!profiled_find_instruction(binary_of(u), offset, &cursor))
    leaf = LEAF_KNOWN;
  else if (profiled_in_prologue_or_epilogue(binary_of(u), cursor, u->counts.counters->settings->mends, &is_in, error))
    leaf = (uint64_t)profiled_function_at(binary_of(u), cursor.at->address) << LEAF_FLAG_BITS |
           (is_in ? LEAF_IN_PROLOGUE_OR_EPILOGUE : 0) | LEAF_INTERNAL | LEAF_KNOWN;
  return !leaf || map_put(&u->leaves, offset, leaf) || fail_memory(error) ? leaf : 0;
}

// Adds the call before a return address to a stack. A run of external frames makes one frame, or none if it is
// outermost. An address that follows no call discards the frames outside it. Returns NO_STACK when memory runs out.
static inline PendingStackId add_frame(void *unwinder, PendingStackId outer, FileOffset returns_to) {
  Unwinder *u = unwinder;
  FileOffset call;
  if (!profiled_cached_call_before(binary_of(u), &u->calls, returns_to, &call))
    return NO_STACK;
  if (call == NO_CALL)
    return EMPTY_STACK;
  bool is_new_frame = call != EXTERNAL || offset_is_internal(u->counts.pending.items[outer].call);
  return is_new_frame ? pending_stacks_push(&u->counts.pending, outer, call) : outer;
}

// Returns the call that entered the function in which the history ends, or NO_CALL if the history does not go back that
// far. That is the newest call which no later return matches.
static FileOffset entering_call(const KnownBranch *const *history, size_t count) {
  size_t returns = 0;
  for (size_t i = 0; i < count && history[i]->undo != UNDO_ALL; i++) {
    if (history[i]->undo == UNDO_CALL && !returns)
      return history[i]->call;
    returns -= history[i]->undo == UNDO_CALL;
    returns += history[i]->undo == UNDO_RETURN;
  }
  return NO_CALL;
}

// Whether an address lies in the function whose entry is in the symbol range `function`, or in a part split off it.
static bool lies_in(const ProfiledBinary *profiled, uint64_t address, size_t function) {
  const SymbolRange *range = &profiled->binary->code.ranges.items[function];
  return address - range->start < range->end - range->start || profiled_function_at(profiled, address) == function;
}

// In a prologue or an epilogue the frame pointer can be the caller's, and the stack then lacks the innermost call. The
// branches supply that call if they go back far enough. Otherwise the stack is kept only if its innermost call leads
// directly to the sampled function.
static PendingStackId restore_caller(Unwinder *u, PendingStackId stack, size_t count, size_t function) {
  const ProfiledBinary *profiled = binary_of(u);
  FileOffset top = u->counts.pending.items[stack].call, call = entering_call(u->history.items, count);
  if (call != NO_CALL)
    return call == top ? stack : pending_stacks_push(&u->counts.pending, stack, call);
  // A sample in a thunk belongs to the function that jumped there.
  const KnownBranch *newest = u->history.items[0];
  if (newest->source && profiled_thunk_at(profiled, newest->target))
    function = profiled_function_at(profiled, profiled_address(profiled, newest->source));
  CodeCursor from;
  bool is_complete = profiled_find_instruction(profiled, top, &from) && from.at->is_direct &&
                     lies_in(profiled, instruction_target(from.at), function);
  return is_complete ? stack : EMPTY_STACK;
}

// Returns the callers at the moment of the sample. If the sample was taken outside the binary, and its innermost
// callers are outside too, they count as one frame with it, and so are not among its callers.
static PendingStackId sampled_stack(Unwinder *u, const PerfSample *sample, uint64_t leaf, size_t count) {
  PendingStackId stack = return_frames_advance(&u->counts.previous, &u->address_map, sample, add_frame, u);
  if (leaf & LEAF_IN_PROLOGUE_OR_EPILOGUE)
    return stack ? restore_caller(u, stack, count, leaf >> LEAF_FLAG_BITS) : NO_STACK;
  const PendingFrame *top = &u->counts.pending.items[stack];
  return !(leaf & LEAF_INTERNAL) && top->call == EXTERNAL ? top->outer : stack;
}

// Counts the `count` branches in `history`, and notes the sample in the statistics. Fails only when memory runs out.
static bool unwind(Unwinder *u, const PerfSample *sample, uint64_t leaf, size_t count) {
  SampleStats *stats = &u->stats;
  bool with_contexts = u->counts.counters->settings->with_contexts;
  PendingStackId stack = with_contexts ? sampled_stack(u, sample, leaf, count) : LOST_STACK;
  if (!stack || !(stack = branch_counts_add(&u->counts, u->history.items, count, stack, sample->count)))
    return false;
  stats->used = count_sum(stats->used, sample->count);
  if (u->address_map.is_assumed)
    stats->assumed = count_sum(stats->assumed, sample->count);
  if (with_contexts && stack == LOST_STACK)
    stats->broken = count_sum(stats->broken, sample->count);
  if (with_contexts && leaf & LEAF_INTERNAL &&
      !lies_in(binary_of(u), profiled_address(binary_of(u), u->history.items[0]->target), leaf >> LEAF_FLAG_BITS))
    stats->skewed = count_sum(stats->skewed, sample->count);
  return true;
}

SampleOutcome unwinder_add(Unwinder *u, const PerfSample *sample, Error *error) {
  const GenerationSettings *settings = u->counts.counters->settings;
  if (!address_map_open(&u->address_map, sample->space, u->file))
    return SAMPLE_OUTSIDE;
  if (!vec_reserve(&u->history, sample->branch_count) || !vec_reserve(&u->counts.previous, sample->depth))
    return sample_fail_memory(error);
  uint64_t leaf = classify_leaf(u, sample, error);
  if (!leaf || !branch_counts_reserve(&u->counts, sample->branch_count, sample->depth, error))
    return SAMPLE_FAILED;
  PerfSample direct;
  if (binary_of(u)->thunks.count && settings->mends) {
    if (!vec_reserve(&u->without_thunks, sample->branch_count))
      return sample_fail_memory(error);
    direct = *sample;
    direct.branches = u->without_thunks.items;
    direct.branch_count = remove_thunks(u, sample, u->without_thunks.items);
    sample = &direct;
  }
  if (leaf & LEAF_IN_PROLOGUE_OR_EPILOGUE && !settings->mends) {
    bool is_inside = has_branch_inside(u, sample);
    u->stats.branches += is_inside;
    return is_inside ? SAMPLE_IN_PROLOGUE_OR_EPILOGUE : SAMPLE_OUTSIDE;
  }
  size_t count = look_up_branches(u, sample);
  if (!count)
    return SAMPLE_OUTSIDE;
  if (settings->with_contexts && !sample->depth)
    return SAMPLE_HAS_NO_STACK;
  return unwind(u, sample, leaf, count) ? SAMPLE_USED : sample_fail_memory(error);
}

void unwinder_free(Unwinder *u) {
  branch_counts_free(&u->counts);
  map_free(&u->calls);
  map_free(&u->leaves);
  vec_free(&u->history);
  vec_free(&u->without_thunks);
}
