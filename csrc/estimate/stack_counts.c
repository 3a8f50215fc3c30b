#include "estimate/stack_counts.h"

typedef enum { LEAF_UNKNOWN, LEAF_OUTSIDE, LEAF_MISFIT, LEAF_THUNK, LEAF_INSTRUCTION } Leaf;

// Minutes between samples. Below this, the sum of squares cannot overflow.
static const double MOST_CYCLES = 1e12;

// A frame that is outside the binary, or follows no call, cuts the stack. NO_STACK when memory runs out.
static StackId add_frame(StackCounts *t, StackId outer, FileOffset returns_to) {
  StackId stack = returns_to ? (StackId)map_get(&t->steps, map_key(outer, returns_to)) : EMPTY_STACK;
  if (stack)
    return stack;
  FileOffset call;
  if (!profiled_cached_call_before(t->profiled, &t->calls, returns_to, &call))
    return NO_STACK;
  stack = offset_is_internal(call) ? stacks_push(&t->stacks, outer, call) : EMPTY_STACK;
  if (stack)
    stack = stacks_fold(&t->stacks, stack, t->settings->shortening.max_cycle_length);
  return map_put(&t->steps, map_key(outer, returns_to), stack) ? stack : NO_STACK;
}

// A sample mostly shares its outer frames with the one before.
static StackId find_callers(StackCounts *t, const PerfSample *sample) {
  if (sample->depth < 2)
    return LOST_STACK;
  size_t count = sample->depth - 1, shared = 0, most_shared = count_min(count, t->trail.count);
  if (count > t->trail.capacity && !vec_reserve(&t->trail, count))
    return NO_STACK;
  ReturnStep *trail = t->trail.items;
  while (shared < most_shared && trail[shared].returns_to == address_map_frame(&t->address_map, sample, count - shared))
    shared++;
  StackId stack = shared ? trail[shared - 1].stack : EMPTY_STACK;
  for (size_t i = shared; i < count && stack; i++) {
    FileOffset returns_to = address_map_frame(&t->address_map, sample, count - i);
    trail[i] = (ReturnStep){returns_to, stack = add_frame(t, stack, returns_to)};
  }
  t->trail.count = stack ? count : 0;
  return stack;
}

static void describe_stretch(StackCounts *t, uint32_t range) {
  MachineCode *code = &t->profiled->binary->code;
  const Instructions *instructions = code_instructions(code, range);
  for (size_t i = 0; i < instructions->count; i++)
    t->leaves[profiled_offset(t->profiled, instructions->items[i].address)] = LEAF_INSTRUCTION;
}

// LEAF_UNKNOWN when memory runs out.
static Leaf describe_leaf(StackCounts *t, FileOffset offset) {
  if (offset == EXTERNAL || offset >= t->profiled->code_end)
    return LEAF_OUTSIDE;
  if (!t->leaves && !(t->leaves = new_array(uint8_t, t->profiled->code_end)))
    return LEAF_UNKNOWN;
  if (t->leaves[offset])
    return t->leaves[offset];
  if (profiled_thunk_at(t->profiled, offset))
    return t->leaves[offset] = LEAF_THUNK;
  uint64_t address = profiled_address(t->profiled, offset);
  uint32_t range = address ? code_range_at(&t->profiled->binary->code, address) : NO_SYMBOL_RANGE;
  bool is_instruction =
      range != NO_SYMBOL_RANGE &&
      instructions_find(code_instructions(&t->profiled->binary->code, range), address) != NO_INSTRUCTION;
  if (is_instruction)
    describe_stretch(t, range);
  Leaf otherwise = range == NO_SYMBOL_RANGE ? LEAF_OUTSIDE : LEAF_MISFIT;
  return t->leaves[offset] = is_instruction ? LEAF_INSTRUCTION : otherwise;
}

static uint64_t cycles_of(const PerfSample *sample, const EstimatorSettings *estimator) {
  double cycles = (double)sample->period * (sample->unit == PERIOD_NANOSECONDS ? estimator->cycles_per_nanosecond : 1);
  cycles = sample->period ? cycles : estimator->unknown_period;
  return count_max((uint64_t)(cycles < MOST_CYCLES ? cycles : MOST_CYCLES), 1);
}

void stack_tallies_settle(StackCounts *t) {
  uint64_t *sum = t->waiting.key ? map_claim(&t->cycles, t->waiting.key) : NULL;
  if (sum)
    *sum = count_sum(*sum, t->waiting.value);
  t->waiting.key = 0;
}

static void add_sample(StackCounts *t, const PerfSample *sample, uint64_t key) {
  uint64_t cycles = cycles_of(sample, &t->settings->estimator);
  bool saturated;
  stack_tallies_settle(t);
  t->waiting = (MapSlot){key, count_multiply(cycles, sample->count, &saturated)};
  __builtin_prefetch(&t->cycles.slots[map_home(key, t->cycles.capacity)]);
  __uint128_t weight = (__uint128_t)cycles * count_min(sample->count, UINT32_MAX);
  t->weights += weight;
  t->squared_weights += weight * cycles;
}

static void count_as_used(StackCounts *t, const PerfSample *sample) {
  t->has_stacks |= sample->depth > 0;
  t->figures.used = count_sum(t->figures.used, sample->count);
  t->figures.stackless = count_sum(t->figures.stackless, sample->depth ? 0 : sample->count);
  t->figures.assumed = count_sum(t->figures.assumed, t->address_map.is_assumed ? sample->count : 0);
}

SampleOutcome stack_counts_add(StackCounts *t, const PerfSample *sample, Error *error) {
  if (!address_map_open(&t->address_map, sample->space, t->file))
    return SAMPLE_OUTSIDE;
  FileOffset offset = sample->depth ? address_map_frame(&t->address_map, sample, 0)
                                    : address_map_offset(&t->address_map, sample->address);
  Leaf leaf = describe_leaf(t, offset);
  bool is_ready = leaf && (t->stacks.frames.count || stacks_reset(&t->stacks)) && map_reserve(&t->cycles, 2);
  StackId stack = is_ready ? find_callers(t, sample) : NO_STACK;
  if (!stack)
    return fail_sample_for_memory(error);
  t->figures.branches += leaf != LEAF_OUTSIDE;
  t->figures.misfits += leaf == LEAF_MISFIT;
  if (leaf != LEAF_INSTRUCTION && leaf != LEAF_THUNK)
    return SAMPLE_OUTSIDE;
  // The time in a thunk is a mispredicted branch's stall, and no block's count. Only such a sample's stack is of use.
  if (leaf == LEAF_INSTRUCTION)
    add_sample(t, sample, map_key(stack, offset));
  count_as_used(t, sample);
  return SAMPLE_USED;
}

void stack_counts_free(StackCounts *t) {
  stacks_free(&t->stacks);
  map_free(&t->steps);
  map_free(&t->calls);
  free(t->leaves);
  t->leaves = NULL;
  map_free(&t->cycles);
  vec_free(&t->trail);
}
