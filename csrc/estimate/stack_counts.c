// Sums timer samples by call stack and sampled instruction, as input for the estimator (estimate.h). The first half of
// the file runs for every sample: it interns the stack, and adds the sample's period to a hash table, with caches that
// keep most samples from touching the binary. The second half runs once: it numbers all threads' stacks in a canonical
// order, adds up their tables, and sorts the result with a radix sort.
#include "estimate/stack_counts.h"

#include "estimate/constants.h"

// What lies at a leaf, that is, a sampled address. A misfit is in a function but starts no instruction: a sign of the
// wrong build.
typedef enum { LEAF_UNKNOWN, LEAF_OUTSIDE, LEAF_MISFIT, LEAF_THUNK, LEAF_INSTRUCTION } LeafKind;

// Returns the stack with one more frame, or NO_STACK when memory runs out. A return address that is outside the binary,
// or that follows no call, discards the frames outside it.
static inline StackId add_frame(void *counts, StackId outer, FileOffset returns_to) {
  StackCounts *c = counts;
  StackId stack = returns_to ? (StackId)map_get(&c->steps, map_key(outer, returns_to)) : EMPTY_STACK;
  if (stack)
    return stack;
  FileOffset call;
  if (!profiled_cached_call_before(c->profiled, &c->calls, returns_to, &call))
    return NO_STACK;
  stack = offset_is_internal(call) ? stacks_push(&c->stacks, outer, call) : EMPTY_STACK;
  stack = stacks_collapse_recursion(&c->stacks, stack, c->settings->shortening.max_cycle_length);
  return map_put(&c->steps, map_key(outer, returns_to), stack) ? stack : NO_STACK;
}

// Interns a sample's callers. Returns NO_STACK when memory runs out.
static StackId find_callers(StackCounts *c, const PerfSample *sample) {
  if (sample->depth < 2)
    return LOST_STACK;
  if (sample->depth > c->previous.capacity && !vec_reserve(&c->previous, sample->depth))
    return NO_STACK;
  return return_frames_advance(&c->previous, &c->address_map, sample, add_frame, c);
}

// Classifies a sampled offset, and caches every instruction of its function. Returns LEAF_UNKNOWN when memory runs out.
static LeafKind classify_leaf(StackCounts *c, FileOffset offset) {
  if (offset == EXTERNAL || offset >= c->profiled->code_end)
    return LEAF_OUTSIDE;
  if (!c->leaf_kinds && !(c->leaf_kinds = new_array(uint8_t, c->profiled->code_end)))
    return LEAF_UNKNOWN;
  if (c->leaf_kinds[offset])
    return c->leaf_kinds[offset];
  if (profiled_thunk_at(c->profiled, offset))
    return c->leaf_kinds[offset] = LEAF_THUNK;
  MachineCode *code = &c->profiled->binary->code;
  uint64_t address = profiled_address(c->profiled, offset);
  uint32_t range = address ? code_range_at(code, address) : NO_SYMBOL_RANGE;
  if (range == NO_SYMBOL_RANGE)
    return c->leaf_kinds[offset] = LEAF_OUTSIDE;
  const Instructions *instructions = code_instructions(code, range);
  if (instructions_find(instructions, address) == NO_INSTRUCTION)
    return c->leaf_kinds[offset] = LEAF_MISFIT;
  for (size_t i = 0; i < instructions->count; i++)
    c->leaf_kinds[profiled_offset(c->profiled, instructions->items[i].address)] = LEAF_INSTRUCTION;
  return c->leaf_kinds[offset] = LEAF_INSTRUCTION;
}

static uint64_t period_in_cycles(const PerfSample *sample, const EstimatorSettings *settings) {
  double cycles = (double)sample->period * (sample->unit == PERIOD_NANOSECONDS ? settings->cycles_per_nanosecond : 1);
  cycles = sample->period ? cycles : settings->unknown_period;
  return count_max((uint64_t)(cycles < MAX_PERIOD_CYCLES ? cycles : MAX_PERIOD_CYCLES), 1);
}

// Moves the pending sample into `cycles`, where room for it is always reserved.
static void flush_pending(StackCounts *c) {
  uint64_t *sum = c->pending.key ? map_claim(&c->cycles, c->pending.key) : NULL;
  if (sum)
    *sum = count_sum(*sum, c->pending.value);
  c->pending.key = 0;
}

// Makes the sample's cycles the pending ones, and adds them to the sums that give the typical period. The count is
// capped there so that the sum of squares cannot overflow.
static void add_period(StackCounts *c, const PerfSample *sample, uint64_t key) {
  uint64_t cycles = period_in_cycles(sample, &c->settings->estimator);
  bool saturated;
  flush_pending(c);
  c->pending = (MapSlot){key, count_multiply(cycles, sample->count, &saturated)};
  __builtin_prefetch(&c->cycles.slots[map_home(key, c->cycles.capacity)]);
  __uint128_t weight = (__uint128_t)cycles * count_min(sample->count, UINT32_MAX);
  c->period_sum += weight;
  c->period_square_sum += weight * cycles;
}

SampleOutcome stack_counts_add(StackCounts *c, const PerfSample *sample, Error *error) {
  AddressMap *map = &c->address_map;
  if (!address_map_open(map, sample->space, c->file))
    return SAMPLE_OUTSIDE;
  FileOffset offset = sample->depth ? address_map_frame(map, sample, 0) : address_map_offset(map, sample->address);
  LeafKind leaf = classify_leaf(c, offset);
  // The stacks are set up on first use. `cycles` needs room for the pending sample and for this one.
  bool is_ready = leaf && (c->stacks.frames.count || stacks_reset(&c->stacks)) && map_reserve(&c->cycles, 2);
  StackId stack = is_ready ? find_callers(c, sample) : NO_STACK;
  if (!stack)
    return sample_fail_memory(error);
  c->stats.branches += leaf != LEAF_OUTSIDE;
  c->stats.misfits += leaf == LEAF_MISFIT;
  if (leaf != LEAF_INSTRUCTION && leaf != LEAF_THUNK)
    return SAMPLE_OUTSIDE;
  // Time in a thunk is the stall of a mispredicted branch, and says nothing of how often any block ran. The stack is
  // still kept, as proof that its calls ran.
  if (leaf == LEAF_INSTRUCTION) {
    add_period(c, sample, map_key(stack, offset));
    if (!branch_outcomes_add(&c->outcomes, c->profiled, offset, sample))
      return sample_fail_memory(error);
  }
  c->has_stacks |= sample->depth > 0;
  c->stats.used = count_sum(c->stats.used, sample->count);
  c->stats.stackless = count_sum(c->stats.stackless, sample->depth ? 0 : sample->count);
  c->stats.assumed = count_sum(c->stats.assumed, map->is_assumed ? sample->count : 0);
  return SAMPLE_USED;
}

bool stack_counts_renumber(StackCounts *c, const StackId *ids, Map *sum) {
  flush_pending(c);
  bool ok = map_reserve(sum, c->cycles.count);
  for (size_t i = 0; ok && i < c->cycles.capacity; i++) {
    MapSlot slot = c->cycles.slots[i];
    ok = !slot.key || map_add(sum, map_key(ids[slot.key >> 32], (FileOffset)slot.key), slot.value);
  }
  return ok;
}

// The typical period is the mean of the periods, each weighted by itself. Where periods differ, dividing cycles by it
// gives the effective sample size: a count as noisy as a Poisson count.
static double typical_period(StackCounts *const *counts, size_t threads) {
  __uint128_t sum = 0, square_sum = 0;
  for (size_t t = 0; t < threads; t++) {
    sum += counts[t]->period_sum;
    square_sum += counts[t]->period_square_sum;
  }
  return sum ? (double)square_sum / (double)sum : 1;
}

// An address counts as sampled once if its cycles are nearer to one typical period than to two.
bool stack_counts_add_coverage(StackCounts *const *counts, size_t threads, SampleCoverage *coverage) {
  Map by_offset = {0};
  bool ok = true;
  for (size_t t = 0; t < threads; t++) {
    flush_pending(counts[t]);
    for (size_t i = 0; ok && i < counts[t]->cycles.capacity; i++) {
      MapSlot slot = counts[t]->cycles.slots[i];
      ok = !slot.key || map_add(&by_offset, (FileOffset)slot.key, slot.value);
    }
  }
  double period = typical_period(counts, threads);
  uint64_t all = 0, lone = 0;
  for (size_t i = 0; i < by_offset.capacity; i++) {
    uint64_t cycles = by_offset.slots[i].key ? by_offset.slots[i].value : 0;
    all = count_sum(all, cycles);
    lone = count_sum(lone, (double)cycles < 1.5 * period ? cycles : 0);
  }
  coverage->all += (double)all / period;
  coverage->lone += (double)lone / period;
  map_free(&by_offset);
  return ok;
}

void stack_counts_free(StackCounts *c) {
  stacks_free(&c->stacks);
  map_free(&c->steps);
  map_free(&c->calls);
  free(c->leaf_kinds);
  c->leaf_kinds = NULL;
  map_free(&c->cycles);
  vec_free(&c->previous);
  branch_outcomes_free(&c->outcomes);
}

// A stack of one thread, with a sort key that is the same on every thread: its depth, and a hash of all its calls.
typedef struct {
  uint64_t hash;
  uint32_t depth;
  FileOffset call;           // The innermost call. For an empty stack, this holds its id.
  size_t index, outer_index; // Positions among the stacks of all threads, laid end to end.
} ThreadStack;

typedef VEC(ThreadStack) ThreadStacks;

static bool list_stacks(const Stacks *stacks, ThreadStacks *out) {
  size_t first = out->count;
  for (StackId id = 0; id < stacks->frames.count; id++) {
    StackFrame frame = *stacks_top(stacks, id);
    ThreadStack stack = {.call = id, .index = first + id};
    if (id > LOST_STACK) {
      const ThreadStack *outer = &out->items[first + frame.outer];
      stack = (ThreadStack){hash_pair(outer->hash, frame.call), outer->depth + 1, frame.call, first + id, outer->index};
    }
    if (!vec_push(out, stack))
      return false;
  }
  return true;
}

static int compare_stacks(const void *left, const void *right) {
  const ThreadStack *a = left, *b = right;
  return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a->hash, b->hash);
}

// Interns the stacks of all threads in canonical order, and stores the new id of each in `ids`.
static bool intern_stacks(Stacks *into, ThreadStacks *list, StackId *ids) {
  vec_sort(list, compare_stacks);
  bool ok = stacks_reset(into);
  for (size_t i = 0; ok && i < list->count; i++) {
    const ThreadStack *stack = &list->items[i];
    ids[stack->index] = stack->depth ? stacks_push(into, ids[stack->outer_index], stack->call) : stack->call;
    ok = !stack->depth || ids[stack->index];
  }
  return ok;
}

// Fills the list from all threads' sums, in units of the typical period. The cycles are added as integers, so that the
// order of addition cannot change the sums.
static bool list_samples(StackSamples *samples, StackCounts *const *counts, size_t threads, const StackId *ids) {
  Map cycles = {0};
  SampleSums sums = {0};
  bool ok = true;
  for (size_t t = 0; ok && t < threads; ids += counts[t++]->stacks.frames.count)
    ok = stack_counts_renumber(counts[t], ids, &cycles);
  for (size_t i = 0; ok && i < cycles.capacity; i++) {
    MapSlot slot = cycles.slots[i];
    ok = !slot.key || vec_push(&sums, (SampleSum){slot.key, (double)slot.value / samples->period});
  }
  map_free(&cycles);
  ok = ok && sample_sums_sort(&sums) && vec_reserve(&samples->list, sums.count);
  for (size_t i = 0; ok && i < sums.count; i++) {
    SampleSum sum = sums.items[i];
    samples->total += sum.samples;
    ok = vec_push(&samples->list, (StackSample){sum.key >> 32, (FileOffset)sum.key, .samples = sum.samples});
  }
  vec_free(&sums);
  return ok;
}

bool stack_samples_merge(StackSamples *samples, StackCounts *const *counts, size_t threads) {
  ThreadStacks list = {0};
  uint64_t dwarf_samples = 0, used_samples = 0;
  bool ok = true;
  for (size_t t = 0; ok && t < threads; t++) {
    const BranchOutcomes *outcomes = &counts[t]->outcomes;
    ok = list_stacks(&counts[t]->stacks, &list) &&
         vec_append(&samples->sites, outcomes->sites.items, outcomes->sites.count);
    dwarf_samples += counts[t]->dwarf_samples;
    used_samples += counts[t]->used_samples;
  }
  samples->are_from_dwarf = dwarf_samples > used_samples / 2;
  samples->period = typical_period(counts, threads);
  StackId *ids = new_array(StackId, list.count);
  ok = ok && ids && intern_stacks(&samples->stacks, &list, ids);
  vec_free(&list);
  ok = ok && list_samples(samples, counts, threads, ids);
  free(ids);
  return ok;
}

void stack_samples_free(StackSamples *samples) {
  stacks_free(&samples->stacks);
  vec_free(&samples->list);
  vec_free(&samples->sites);
}

// One pass of the radix sort looks at this many bits of the key.
enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static void sort_by_digit(const SampleSums *from, SampleSum *to, unsigned shift) {
  size_t starts[DIGITS + 1] = {0};
  for (size_t i = 0; i < from->count; i++)
    starts[(from->items[i].key >> shift) % DIGITS + 1]++;
  for (size_t digit = 0; digit < DIGITS; digit++)
    starts[digit + 1] += starts[digit];
  for (size_t i = 0; i < from->count; i++)
    to[starts[(from->items[i].key >> shift) % DIGITS]++] = from->items[i];
}

// The sort is a stable one from the lowest digit up, and it skips the bits in which all keys agree.
bool sample_sums_sort(SampleSums *sums) {
  SampleSum *spare = new_array(SampleSum, sums->count);
  if (!spare)
    return false;
  uint64_t varying = 0;
  for (size_t i = 0; i < sums->count; i++)
    varying |= sums->items[i].key ^ sums->items[0].key;
  for (; varying; varying &= ~((DIGITS - 1ULL) << __builtin_ctzll(varying))) {
    sort_by_digit(sums, spare, (unsigned)__builtin_ctzll(varying));
    SampleSum *sorted = spare;
    spare = sums->items;
    *sums = (SampleSums){sorted, sums->count, sums->count};
  }
  free(spare);
  size_t kept = 0;
  for (size_t i = 0; i < sums->count; i++) {
    if (kept && sums->items[kept - 1].key == sums->items[i].key)
      sums->items[kept - 1].samples += sums->items[i].samples;
    else
      sums->items[kept++] = sums->items[i];
  }
  sums->count = kept;
  return true;
}
