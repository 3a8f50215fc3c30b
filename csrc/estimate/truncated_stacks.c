#include "estimate/truncated_stacks.h"

// The default of kernel.perf_event_max_stack, and of `perf script --max-stack`.
enum { USUAL_LIMIT = 127 };

// A stack with fewer frames is taken for cut only if the recording gives that limit.
enum { LEAST_GUESSED_LIMIT = 8 };

enum { MOST_RESTORED_CALLERS = 64 };

static void start_depth(DeepestStacks *deepest, uint64_t depth) {
  map_clear(&deepest->outermost);
  *deepest = (DeepestStacks){.depth = depth, .outermost = deepest->outermost};
}

bool deepest_stacks_note(DeepestStacks *deepest, const PerfSample *sample) {
  if (sample->depth > deepest->depth)
    start_depth(deepest, sample->depth);
  if (sample->depth < count_max(deepest->depth, 2))
    return true;
  deepest->samples = count_sum(deepest->samples, sample->count);
  uint64_t address = sample->stack[sample->depth - 1];
  const Mapping *mapping = sample->stack_has_offsets ? NULL : address_space_find(sample->space, address);
  if (!mapping)
    return true;
  for (size_t i = 1; i < sample->depth - 1 && !deepest->ends_in_recursion; i++)
    deepest->ends_in_recursion = sample->stack[i] == address;
  return map_put(&deepest->outermost,
                 map_key(mapping->file + 1, (FileOffset)(address - mapping->start + mapping->offset)), true);
}

bool deepest_stacks_merge(DeepestStacks *sum, DeepestStacks *part) {
  if (part->depth > sum->depth)
    start_depth(sum, part->depth);
  bool ok = true;
  if (part->depth == sum->depth) {
    sum->samples = count_sum(sum->samples, part->samples);
    sum->ends_in_recursion |= part->ends_in_recursion;
    ok = map_add_all(&sum->outermost, &part->outermost);
  }
  start_depth(part, 0);
  return ok;
}

bool deepest_stacks_are_truncated(const DeepestStacks *deepest, uint64_t limit) {
  return deepest->depth == (limit ? limit : USUAL_LIMIT) ||
         (deepest->ends_in_recursion && deepest->depth >= LEAST_GUESSED_LIMIT);
}

// A function is known by its stretch of the code.
typedef struct {
  uint64_t callee;
  FileOffset call;
} CallEdge;

typedef VEC(CallEdge) CallEdges;

typedef struct {
  FileOffset calls[MOST_RESTORED_CALLERS]; // Innermost first.
  size_t count;
} Chain;

typedef enum {
  IS_CUT_AT = 1,    // Some cut stack starts in it.
  IS_UNDER_CUT = 2, // Some cut stack passes through it.
  IS_ROOT = 4,      // Some whole stack starts in it.
  IS_ON_CHAIN = 8,
} FunctionMark;

typedef struct {
  const ProfiledBinary *profiled;
  uint8_t *marks;  // Of each function.
  CallEdges seen;  // On the stacks.
  CallEdges coded; // Every direct call of the binary, once some function has needed them.
  bool has_coded;
  VEC(Chain) chains;
  Map chain_of; // Positions plus 1, by function plus 1.
} Grafting;

static uint32_t function_of(const ProfiledBinary *profiled, FileOffset call) {
  return code_range_at(&profiled->binary->code, profiled_address(profiled, call));
}

static int compare_edges(const void *left, const void *right) {
  const CallEdge *a = left, *b = right;
  return a->callee != b->callee ? COMPARE(a->callee, b->callee) : COMPARE(a->call, b->call);
}

// A stack's outer stacks have lower ids.
static bool survey_stacks(Grafting *g, const Stacks *stacks) {
  bool *is_cut = new_array(bool, stacks->frames.count), ok = is_cut;
  for (StackId id = LOST_STACK + 1; ok && id < stacks->frames.count; id++) {
    StackFrame frame = *stacks_top(stacks, id);
    uint32_t function = function_of(g->profiled, frame.call);
    bool is_outermost = frame.outer == EMPTY_STACK;
    is_cut[id] = is_outermost ? g->marks[function] & IS_CUT_AT : is_cut[frame.outer];
    g->marks[function] |= is_cut[id] ? IS_UNDER_CUT : is_outermost * IS_ROOT;
    ok = is_outermost || vec_push(&g->seen, (CallEdge){function, stacks_top(stacks, frame.outer)->call});
  }
  free(is_cut);
  return ok;
}

// This decodes without keeping the instructions, since nearly all are of functions that have no samples.
static bool list_coded_calls(Grafting *g) {
  const MachineCode *code = &g->profiled->binary->code;
  g->has_coded = true;
  for (const SymbolRange *range = code->ranges.items; range <= &vec_last(&code->ranges); range++)
    for (size_t at = 0; at < range->end - range->start;) {
      Instruction instruction = {.address = range->start + at};
      bool is_known = code->decode(range->bytes.start + at, range->bytes.size - at, &instruction);
      at += is_known ? instruction.size : 1;
      if (!is_known || instruction.flow != FLOW_CALL || !instruction.is_direct)
        continue;
      CallEdge edge = {code_range_at(code, instruction_target(&instruction)),
                       profiled_offset(g->profiled, instruction.address)};
      if (edge.call && !vec_push(&g->coded, edge))
        return false;
    }
  vec_sort(&g->coded, compare_edges);
  return true;
}

// The one call of the function from a caller that has none of those marks. EXTERNAL for none, and NO_CALL for several.
static FileOffset only_call(const Grafting *g, const CallEdges *edges, uint32_t function, unsigned excluded) {
  FileOffset found = EXTERNAL;
  for (size_t i = vec_count_up_to(edges, callee, function); i-- && edges->items[i].callee == function;) {
    FileOffset call = edges->items[i].call;
    if (call != found && !(g->marks[function_of(g->profiled, call)] & excluded))
      found = found ? NO_CALL : call;
  }
  return found;
}

// A call from outside the recursion comes first, as the stacks show it or else as the code allows. Failing that, a call
// within the recursion leads to the function at which it was entered.
static bool find_caller(Grafting *g, uint32_t function, FileOffset *call) {
  *call = only_call(g, &g->seen, function, IS_ON_CHAIN | IS_UNDER_CUT);
  if (*call || g->marks[function] & IS_ROOT)
    return true;
  if (!g->has_coded && !list_coded_calls(g))
    return false;
  *call = only_call(g, &g->coded, function, IS_ON_CHAIN | IS_UNDER_CUT);
  if (!*call)
    *call = only_call(g, &g->seen, function, IS_ON_CHAIN);
  return true;
}

static bool find_chain(Grafting *g, uint32_t start) {
  Chain chain = {0};
  bool ok = true;
  for (uint32_t function = start; chain.count < MOST_RESTORED_CALLERS;) {
    FileOffset call;
    g->marks[function] |= IS_ON_CHAIN;
    if (!(ok = find_caller(g, function, &call)) || !offset_is_internal(call))
      break;
    chain.calls[chain.count++] = call;
    function = function_of(g->profiled, call);
  }
  g->marks[start] &= ~IS_ON_CHAIN;
  for (size_t i = 0; i < chain.count; i++)
    g->marks[function_of(g->profiled, chain.calls[i])] &= ~IS_ON_CHAIN;
  return ok && vec_push(&g->chains, chain) && map_put(&g->chain_of, start + UINT64_C(1), g->chains.count);
}

// The stack that the restored callers of a function make. NO_STACK when memory runs out.
static StackId push_chain(const Grafting *g, Stacks *stacks, uint32_t function) {
  uint64_t id = map_get(&g->chain_of, function + UINT64_C(1));
  StackId stack = EMPTY_STACK;
  for (size_t i = id ? g->chains.items[id - 1].count : 0; i--;)
    stack = stacks_push(stacks, stack, g->chains.items[id - 1].calls[i]);
  return stack;
}

static bool move_cycles(StackCounts *t, const StackId *ids) {
  Map moved = {0};
  bool ok = map_reserve(&moved, t->cycles.count);
  for (size_t i = 0; ok && i < t->cycles.capacity; i++) {
    MapSlot slot = t->cycles.slots[i];
    ok = !slot.key || map_add(&moved, map_key(ids[slot.key >> 32], (FileOffset)slot.key), slot.value);
  }
  map_free(&t->cycles);
  t->cycles = moved;
  return ok;
}

// Makes the thread's stacks anew, each under the restored callers of its outermost frame. It can take no more samples.
static bool graft(const Grafting *g, StackCounts *t) {
  Stacks old = t->stacks;
  t->stacks = (Stacks){0};
  stack_tallies_settle(t);
  StackId *ids = stacks_reset(&t->stacks) ? new_array(StackId, old.frames.count) : NULL;
  bool ok = ids;
  for (StackId id = EMPTY_STACK; ok && id < old.frames.count; id++) {
    StackFrame frame = *stacks_top(&old, id);
    if (id <= LOST_STACK) {
      ids[id] = id;
      continue;
    }
    StackId outer =
        frame.outer == EMPTY_STACK ? push_chain(g, &t->stacks, function_of(g->profiled, frame.call)) : ids[frame.outer];
    StackId stack = stacks_push(&t->stacks, outer, frame.call);
    ok = stack;
    ids[id] = ok ? stacks_fold(&t->stacks, stack, t->settings->shortening.max_cycle_length) : NO_STACK;
  }
  ok = ok && move_cycles(t, ids);
  free(ids);
  stacks_free(&old);
  return ok;
}

// Returns whether any stack was cut in this binary.
static bool mark_cuts(Grafting *g, uint32_t file, const Map *outermost) {
  bool has_cuts = false;
  for (size_t i = 0; i < outermost->capacity; i++) {
    uint64_t key = outermost->slots[i].key;
    FileOffset call = key >> 32 == file + 1 ? profiled_call_before(g->profiled, (FileOffset)key) : EXTERNAL;
    if (offset_is_internal(call))
      g->marks[function_of(g->profiled, call)] = IS_CUT_AT;
    has_cuts |= offset_is_internal(call);
  }
  return has_cuts;
}

static bool restore(Grafting *g, StackCounts *const *counts, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!survey_stacks(g, &counts[i]->stacks))
      return false;
  vec_sort(&g->seen, compare_edges);
  for (uint32_t function = 0; function < g->profiled->binary->code.ranges.count; function++)
    if (g->marks[function] & IS_CUT_AT && !find_chain(g, function))
      return false;
  for (size_t i = 0; i < count; i++)
    if (!graft(g, counts[i]))
      return false;
  return true;
}

bool truncated_stacks_restore(StackCounts *const *counts, size_t count, const Map *outermost) {
  if (!outermost->count)
    return true;
  const ProfiledBinary *profiled = counts[0]->profiled;
  Grafting g = {.profiled = profiled, .marks = new_array(uint8_t, profiled->binary->code.ranges.count)};
  bool ok = g.marks && (!mark_cuts(&g, counts[0]->file, outermost) || restore(&g, counts, count));
  free(g.marks);
  vec_free(&g.seen);
  vec_free(&g.coded);
  vec_free(&g.chains);
  map_free(&g.chain_of);
  return ok;
}
