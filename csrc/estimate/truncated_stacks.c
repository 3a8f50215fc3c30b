// Restores the outer callers of timer samples whose stacks the kernel truncated, so that the estimator (estimate.h)
// keeps deep recursion under the context that entered it. From each function that holds the outermost frame of a
// truncated stack, the search climbs the call graph for as long as there is exactly one call to choose. It prefers the
// calls that other stacks show, and falls back on the direct calls in the machine code. Each thread's stacks are then
// rebuilt under those chains. A function is known here by the index of its symbol range (binary/code.h).
#include "estimate/truncated_stacks.h"

#include "estimate/constants.h"

static void reset_to_depth(DeepestStacks *deepest, uint64_t depth) {
  map_clear(&deepest->outermost);
  *deepest = (DeepestStacks){.depth = depth, .outermost = deepest->outermost};
}

// Only the deepest stacks so far are kept, and only if they have a caller frame. A stack's outermost address is stored
// as a file and an offset, which are the same in every process.
bool deepest_stacks_note(DeepestStacks *deepest, const PerfSample *sample) {
  if (sample->depth > deepest->depth)
    reset_to_depth(deepest, sample->depth);
  if (sample->depth < count_max(deepest->depth, 2))
    return true;
  deepest->samples = count_sum(deepest->samples, sample->count);
  uint64_t address = sample->stack[sample->depth - 1];
  const Mapping *mapping = sample->stack_has_offsets ? NULL : address_space_find(sample->space, address);
  if (!mapping)
    return true;
  for (size_t i = 1; i < sample->depth - 1 && !deepest->ends_in_recursion; i++)
    deepest->ends_in_recursion = sample->stack[i] == address;
  FileOffset offset = (FileOffset)(address - mapping->start + mapping->offset);
  return map_put(&deepest->outermost, map_key(mapping->file + 1, offset), true);
}

bool deepest_stacks_merge(DeepestStacks *sum, DeepestStacks *part) {
  if (part->depth > sum->depth)
    reset_to_depth(sum, part->depth);
  bool ok = true;
  if (part->depth == sum->depth) {
    sum->samples = count_sum(sum->samples, part->samples);
    sum->ends_in_recursion |= part->ends_in_recursion;
    ok = map_add_all(&sum->outermost, &part->outermost);
  }
  reset_to_depth(part, 0);
  return ok;
}

bool deepest_stacks_are_truncated(const DeepestStacks *deepest, uint64_t limit) {
  return deepest->depth == (limit ? limit : DEFAULT_STACK_LIMIT) ||
         (deepest->ends_in_recursion && deepest->depth >= MIN_GUESSED_STACK_LIMIT);
}

// A call instruction, and the function that it leads to.
typedef struct {
  uint64_t callee;
  FileOffset call;
} IncomingCall;

typedef VEC(IncomingCall) IncomingCalls;

// The flags of a function.
enum {
  STARTS_TRUNCATED = 1, // Some truncated stack has its outermost frame in the function.
  IN_TRUNCATED = 2,     // Some truncated stack passes through it.
  STARTS_COMPLETE = 4,  // Some complete stack has its outermost frame in it.
  ON_CHAIN = 8,         // It is on the chain that is being built.
};

typedef struct {
  const ProfiledBinary *profiled;
  uint8_t *flags;          // For each function.
  IncomingCalls on_stacks; // The calls that stacks show, sorted by callee.
  IncomingCalls in_code;   // Every direct call in the binary, sorted by callee. They are listed only if needed.
  bool has_listed_code;
  Stacks chains; // The restored callers. Each chain is pushed from the inside out, so its top is its outermost call.
  Map chain_of;  // From a function plus 1 to its chain.
} CallerSearch;

static uint32_t function_of(const CallerSearch *s, FileOffset call) {
  return code_range_at(&s->profiled->binary->code, profiled_address(s->profiled, call));
}

static int compare_calls(const void *left, const void *right) {
  const IncomingCall *a = left, *b = right;
  return a->callee != b->callee ? COMPARE(a->callee, b->callee) : COMPARE(a->call, b->call);
}

// Lists the calls on one thread's stacks, and flags their functions. A stack's outer stack has a lower id.
static bool list_calls_on_stacks(CallerSearch *s, const Stacks *stacks) {
  bool *is_truncated = new_array(bool, stacks->frames.count), ok = is_truncated;
  for (StackId id = LOST_STACK + 1; ok && id < stacks->frames.count; id++) {
    StackFrame frame = *stacks_top(stacks, id);
    uint32_t function = function_of(s, frame.call);
    bool is_outermost = frame.outer == EMPTY_STACK;
    is_truncated[id] = is_outermost ? s->flags[function] & STARTS_TRUNCATED : is_truncated[frame.outer];
    s->flags[function] |= is_truncated[id] ? IN_TRUNCATED : is_outermost * STARTS_COMPLETE;
    ok = is_outermost || vec_push(&s->on_stacks, (IncomingCall){function, stacks_top(stacks, frame.outer)->call});
  }
  free(is_truncated);
  return ok;
}

// Decodes the whole binary for its direct calls. The instructions are not kept, since few are in sampled functions.
static bool list_calls_in_code(CallerSearch *s) {
  const MachineCode *code = &s->profiled->binary->code;
  s->has_listed_code = true;
  for (const SymbolRange *range = code->ranges.items; range <= &vec_last(&code->ranges); range++)
    for (size_t at = 0; at < range->end - range->start;) {
      Instruction instruction = {.address = range->start + at};
      bool is_known = code->decode(range->bytes.start + at, range->bytes.size - at, &instruction);
      at += is_known ? instruction.size : 1;
      if (!is_known || instruction.flow != FLOW_CALL || !instruction.is_direct)
        continue;
      IncomingCall incoming = {code_range_at(code, instruction_target(&instruction)),
                               profiled_offset(s->profiled, instruction.address)};
      if (incoming.call && !vec_push(&s->in_code, incoming))
        return false;
    }
  vec_sort(&s->in_code, compare_calls);
  return true;
}

// Returns the only call of a function from callers that have none of the `excluded` flags. Returns EXTERNAL if there is
// no such call, and NO_CALL if there are several.
static FileOffset only_call(const CallerSearch *s, const IncomingCalls *calls, uint32_t function, unsigned excluded) {
  FileOffset found = EXTERNAL;
  for (size_t i = vec_count_up_to(calls, callee, function); i-- && calls->items[i].callee == function;) {
    FileOffset call = calls->items[i].call;
    if (call != found && !(s->flags[function_of(s, call)] & excluded))
      found = found ? NO_CALL : call;
  }
  return found;
}

// Chooses the call above a function. The first choice is a call from outside the recursion, that is, from a function on
// no truncated stack. The stacks are searched for one, and then the code, unless complete stacks show that the function
// can be outermost. Failing that, a call from within the recursion is taken, which leads towards the function where the
// recursion began. `*call` is EXTERNAL if there is no call to choose, and NO_CALL if there are several.
static bool find_caller(CallerSearch *s, uint32_t function, FileOffset *call) {
  *call = only_call(s, &s->on_stacks, function, ON_CHAIN | IN_TRUNCATED);
  if (*call || s->flags[function] & STARTS_COMPLETE)
    return true;
  if (!s->has_listed_code && !list_calls_in_code(s))
    return false;
  *call = only_call(s, &s->in_code, function, ON_CHAIN | IN_TRUNCATED);
  if (!*call)
    *call = only_call(s, &s->on_stacks, function, ON_CHAIN);
  return true;
}

// Climbs from a function for as long as there is one call to choose, and records the chain of those calls.
static bool find_chain(CallerSearch *s, uint32_t start) {
  StackId chain = EMPTY_STACK;
  for (uint32_t function = start, length = 0; length < MAX_RESTORED_CALLERS; length++) {
    FileOffset call;
    s->flags[function] |= ON_CHAIN;
    if (!find_caller(s, function, &call))
      return false;
    if (!offset_is_internal(call))
      break;
    chain = stacks_push(&s->chains, chain, call);
    function = function_of(s, call);
  }
  s->flags[start] &= ~ON_CHAIN;
  for (StackId id = chain; id > LOST_STACK; id = stacks_top(&s->chains, id)->outer)
    s->flags[function_of(s, stacks_top(&s->chains, id)->call)] &= ~ON_CHAIN;
  return chain && map_put(&s->chain_of, start + UINT64_C(1), chain);
}

// Returns the stack of a function's restored callers, which may be empty, or NO_STACK when memory runs out.
static StackId push_chain(const CallerSearch *s, Stacks *stacks, uint32_t function) {
  StackId stack = EMPTY_STACK, chain = (StackId)map_get(&s->chain_of, function + UINT64_C(1));
  for (; chain > LOST_STACK; chain = stacks_top(&s->chains, chain)->outer)
    stack = stacks_push(stacks, stack, stacks_top(&s->chains, chain)->call);
  return stack;
}

// Interns a thread's stacks again, each under the restored callers of its outermost frame, and moves the sums to them.
static bool rebuild_stacks(const CallerSearch *s, StackCounts *counts) {
  Stacks old = counts->stacks, *stacks = &counts->stacks;
  Map cycles = {0};
  *stacks = (Stacks){0};
  StackId *ids = stacks_reset(stacks) ? new_array(StackId, old.frames.count) : NULL;
  bool ok = ids;
  for (StackId id = EMPTY_STACK; ok && id <= LOST_STACK && id < old.frames.count; id++)
    ids[id] = id;
  for (StackId id = LOST_STACK + 1; ok && id < old.frames.count; id++) {
    StackFrame frame = *stacks_top(&old, id);
    StackId outer = frame.outer == EMPTY_STACK ? push_chain(s, stacks, function_of(s, frame.call)) : ids[frame.outer];
    StackId stack = stacks_push(stacks, outer, frame.call);
    ids[id] = stacks_collapse_recursion(stacks, stack, counts->settings->shortening.max_cycle_length);
    ok = stack;
  }
  ok = ok && stack_counts_renumber(counts, ids, &cycles);
  map_free(&counts->cycles);
  counts->cycles = cycles;
  free(ids);
  stacks_free(&old);
  return ok;
}

// Flags the functions of this binary in which truncated stacks begin, and returns whether there are any.
static bool flag_truncated(CallerSearch *s, uint32_t file, const Map *outermost) {
  bool has_any = false;
  for (size_t i = 0; i < outermost->capacity; i++) {
    uint64_t key = outermost->slots[i].key;
    FileOffset call = key >> 32 == file + 1 ? profiled_call_before(s->profiled, (FileOffset)key) : EXTERNAL;
    if (offset_is_internal(call))
      s->flags[function_of(s, call)] = STARTS_TRUNCATED;
    has_any |= offset_is_internal(call);
  }
  return has_any;
}

static bool restore(CallerSearch *s, StackCounts *const *counts, size_t threads) {
  bool ok = stacks_reset(&s->chains);
  for (size_t i = 0; ok && i < threads; i++)
    ok = list_calls_on_stacks(s, &counts[i]->stacks);
  vec_sort(&s->on_stacks, compare_calls);
  for (uint32_t function = 0; ok && function < s->profiled->binary->code.ranges.count; function++)
    ok = !(s->flags[function] & STARTS_TRUNCATED) || find_chain(s, function);
  for (size_t i = 0; ok && i < threads; i++)
    ok = rebuild_stacks(s, counts[i]);
  return ok;
}

bool truncated_stacks_restore(StackCounts *const *counts, size_t threads, const Map *outermost) {
  if (!outermost->count)
    return true;
  const ProfiledBinary *profiled = counts[0]->profiled;
  CallerSearch s = {.profiled = profiled, .flags = new_array(uint8_t, profiled->binary->code.ranges.count)};
  bool ok = s.flags && (!flag_truncated(&s, counts[0]->file, outermost) || restore(&s, counts, threads));
  free(s.flags);
  vec_free(&s.on_stacks);
  vec_free(&s.in_code);
  stacks_free(&s.chains);
  map_free(&s.chain_of);
  return ok;
}
