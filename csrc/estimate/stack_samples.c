#include "estimate/stack_samples.h"

#include "estimate/sums.h"

typedef struct {
  uint64_t hash; // Of all its calls.
  uint32_t depth;
  FileOffset call;
  size_t place, outer_place; // Among the stacks of all threads, laid end to end.
} ThreadStack;

typedef VEC(ThreadStack) ThreadStacks;

static bool list_stacks(const Stacks *stacks, ThreadStacks *out) {
  size_t first = out->count;
  for (StackId id = 0; id < stacks->frames.count; id++) {
    StackFrame frame = *stacks_top(stacks, id);
    ThreadStack stack = {.call = id, .place = first + id};
    if (id > LOST_STACK) {
      const ThreadStack *outer = &out->items[first + frame.outer];
      stack = (ThreadStack){hash_pair(outer->hash, frame.call), outer->depth + 1, frame.call, first + id, outer->place};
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

// Returns the new id of each, which the caller frees.
static StackId *intern_stacks(Stacks *into, ThreadStacks *list) {
  StackId *ids = stacks_reset(into) ? new_array(StackId, list->count) : NULL;
  vec_sort(list, compare_stacks);
  for (size_t i = 0; ids && i < list->count; i++) {
    const ThreadStack *stack = &list->items[i];
    ids[stack->place] = stack->depth ? stacks_push(into, ids[stack->outer_place], stack->call) : stack->call;
    if (stack->depth && !ids[stack->place]) {
      free(ids);
      return NULL;
    }
  }
  return ids;
}

// The threads' cycles are added as whole numbers, which no order changes.
static bool add_cycles(Map *sum, StackCounts *const *counts, size_t count, const StackId *ids) {
  for (size_t t = 0; t < count; ids += counts[t++]->stacks.frames.count) {
    if (!map_reserve(sum, counts[t]->cycles.count))
      return false;
    for (size_t i = 0; i < counts[t]->cycles.capacity; i++) {
      MapSlot slot = counts[t]->cycles.slots[i];
      uint64_t *cycles = slot.key ? map_claim(sum, map_key(ids[slot.key >> 32], (FileOffset)slot.key)) : NULL;
      if (cycles)
        *cycles = count_sum(*cycles, slot.value);
    }
  }
  return true;
}

static bool add_samples(StackSamples *samples, StackCounts *const *counts, size_t count, const StackId *ids) {
  Map cycles = {0};
  Sums sums = {0};
  bool ok = add_cycles(&cycles, counts, count, ids);
  for (size_t i = 0; ok && i < cycles.capacity; i++)
    ok = !cycles.slots[i].key || sums_add(&sums, cycles.slots[i].key, (double)cycles.slots[i].value / samples->period);
  map_free(&cycles);
  ok = ok && sums_settle(&sums);
  for (size_t i = 0; ok && i < sums.count; i++) {
    Sum sum = sums.items[i];
    samples->total += sum.samples;
    ok = vec_push(&samples->list, (StackSample){(StackId)(sum.key >> 32), (FileOffset)sum.key, sum.samples});
  }
  vec_free(&sums);
  return ok;
}

bool stack_samples_gather(StackSamples *samples, StackCounts *const *counts, size_t count) {
  ThreadStacks list = {0};
  __uint128_t weights = 0, squared_weights = 0;
  uint64_t unwound = 0, taken = 0;
  bool ok = true;
  for (size_t t = 0; ok && t < count; t++) {
    stack_tallies_settle(counts[t]);
    ok = list_stacks(&counts[t]->stacks, &list);
    weights += counts[t]->weights;
    squared_weights += counts[t]->squared_weights;
    unwound += counts[t]->unwound;
    taken += counts[t]->taken;
  }
  samples->are_whole = unwound > taken / 2;
  // Where periods differ, this is the one at which a plain count would be as noisy as their sum.
  samples->period = weights ? (double)squared_weights / (double)weights : 1;
  StackId *ids = ok ? intern_stacks(&samples->stacks, &list) : NULL;
  vec_free(&list);
  ok = ids && add_samples(samples, counts, count, ids);
  free(ids);
  return ok;
}

void stack_samples_free(StackSamples *samples) {
  stacks_free(&samples->stacks);
  vec_free(&samples->list);
}
