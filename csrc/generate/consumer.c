#include "generate/consumer.h"

static LeftOutCause cause_at(const PerfSample *sample, uint64_t address, LeftOutCause otherwise) {
  const Mapping *mapping = address_space_find(sample->space, address);
  if (mapping && (mapping->kind == MAPPING_OTHER_BUILD || mapping->kind == MAPPING_OTHER_PROCESS))
    return mapping->kind == MAPPING_OTHER_BUILD ? LEFT_OTHER_BUILD : LEFT_OTHER_PROCESS;
  return otherwise;
}

static void book(SampleAccount *account, const PerfSample *sample, SampleOutcome fate, LeftOutCause cause) {
  uint64_t *sum = fate >= SAMPLE_USED ? &account->used : &account->left_out[cause];
  *sum = count_sum(*sum, sample->count);
}

static bool note_depth(DeepestStacks *deepest, const PerfSample *sample, SampleOutcome fate, Error *error) {
  if (fate != SAMPLE_USED || sample->depth < deepest->depth)
    return fate != SAMPLE_FAILED;
  return deepest_stacks_note(deepest, sample) || fail_memory(error);
}

// To each binary, the others are external code.
static bool take_branches(Consumer *consumer, const PerfSample *sample, Error *error) {
  SampleOutcome best = SAMPLE_OUTSIDE;
  for (size_t i = 0; !sample->is_outranked && i < consumer->binary_count && best != SAMPLE_FAILED; i++) {
    SampleOutcome fate = unwinder_add(&consumer->unwinders[i], sample, error);
    best = fate > best ? fate : best;
  }
  LeftOutCause cause = best == SAMPLE_IN_PROLOGUE_OR_EPILOGUE ? LEFT_IN_PROLOG_EPILOG : LEFT_NO_STACK;
  cause = best == SAMPLE_OUTSIDE ? cause_at(sample, sample->branches[0].target, LEFT_OUTSIDE) : cause;
  for (ProfileSource source = 0; source < SOURCE_COUNT; source++)
    book(&consumer->samples[source], sample, best, sample->is_outranked ? LEFT_OTHER_EVENT : cause);
  return note_depth(&consumer->deepest[SOURCE_BRANCHES], sample, best, error);
}

static bool take_stack(Consumer *consumer, const PerfSample *sample, Error *error) {
  SampleOutcome best = SAMPLE_OUTSIDE;
  for (size_t i = 0; sample->unit != PERIOD_NO_TIME && i < consumer->binary_count && best != SAMPLE_FAILED; i++) {
    StackCounts *counts = &consumer->counts[i];
    SampleOutcome fate = stack_counts_add(counts, sample, error);
    counts->taken += fate == SAMPLE_USED;
    counts->unwound += fate == SAMPLE_USED && sample->is_unwound;
    best = fate > best ? fate : best;
  }
  LeftOutCause cause = best == SAMPLE_USED ? LEFT_NO_BRANCHES : cause_at(sample, sample->address, LEFT_NO_BRANCHES);
  book(&consumer->samples[SOURCE_BRANCHES], sample, SAMPLE_OUTSIDE, cause);
  if (cause == LEFT_NO_BRANCHES)
    cause = is_kernel_address(sample->depth ? sample->stack[0] : sample->address) ? LEFT_IN_KERNEL : LEFT_OUTSIDE;
  book(&consumer->samples[SOURCE_STACKS], sample, best, sample->unit == PERIOD_NO_TIME ? LEFT_OTHER_EVENT : cause);
  return note_depth(&consumer->deepest[SOURCE_STACKS], sample, best, error);
}

static bool hold_back(Consumer *consumer, const PerfSample *sample, const HeldSample *place, Error *error) {
  PerfSample displaced = held_sample_get(place);
  return (!displaced.period || take_stack(consumer, &displaced, error)) &&
         (longest_hold(&consumer->longest, sample) || fail_memory(error));
}

static inline bool weigh_stack(Consumer *consumer, const PerfSample *sample, Error *error) {
  LongestPeriods *longest = &consumer->longest;
  if (sample->unit == PERIOD_NO_TIME || !sample->period)
    return take_stack(consumer, sample, error);
  longest->samples = count_sum(longest->samples, sample->count);
  const HeldSample *place = longest_place_for(longest, sample);
  return place ? hold_back(consumer, sample, place, error) : take_stack(consumer, sample, error);
}

static bool uses_branches(const Consumer *consumer, const PerfSample *sample) {
  return sample->branch_count && !consumer->ignores_branches;
}

// Text with branches and no stack does not give the sampled address, but the newest branch has just led there.
static bool weigh_at_branch(Consumer *consumer, const PerfSample *sample, Error *error) {
  PerfSample placed = *sample;
  placed.address = perf_sample_address(sample);
  return weigh_stack(consumer, &placed, error);
}

static inline bool route(Consumer *consumer, const PerfSample *sample, Error *error) {
  if (!sample->branch_count)
    return weigh_stack(consumer, sample, error);
  return (consumer->ignores_branches ? weigh_at_branch : take_branches)(consumer, sample, error);
}

// With `--call-graph dwarf`, perf prints each return address less 1, so that it lies in the call. No instruction starts
// at the last byte of a call, so the first frame in a binary tells which kind of stack this is.
static bool check_for_dwarf(StackCounts *t, const PerfSample *sample, bool *is_known, bool *is_dwarf) {
  FileOffset frame = EXTERNAL, call;
  if (address_map_open(&t->address_map, sample->space, t->file))
    for (size_t i = 1; i < sample->depth && !frame; i++)
      frame = address_map_frame(&t->address_map, sample, i);
  *is_known = frame != EXTERNAL;
  if (!profiled_cached_call_before(t->profiled, &t->calls, frame, &call))
    return false;
  if (!*is_known || call != EXTERNAL)
    return true;
  bool ok = profiled_cached_call_before(t->profiled, &t->calls, frame + 1, &call);
  *is_dwarf = offset_is_internal(call);
  return ok;
}

static bool restore_returns(Consumer *consumer, const PerfSample *sample, Error *error) {
  bool is_known = uses_branches(consumer, sample) && !consumer->counts->settings->mends, is_dwarf = false;
  for (size_t i = 0; !is_known && i < consumer->binary_count; i++)
    if (!check_for_dwarf(&consumer->counts[i], sample, &is_known, &is_dwarf))
      return fail_memory(error);
  if (!is_dwarf && address_space_find(sample->space, sample->stack[1]))
    consumer->true_returns[sample->stack[1] % KNOWN_RETURNS] = sample->stack[1];
  if (!is_dwarf)
    return route(consumer, sample, error);
  if (!vec_reserve(&consumer->stack, sample->depth))
    return fail_memory(error);
  for (size_t i = 0; i < sample->depth; i++)
    consumer->stack.items[i] = sample->stack[i] + (i > 0);
  PerfSample restored = *sample;
  restored.stack = consumer->stack.items;
  restored.is_unwound = true;
  return route(consumer, &restored, error);
}

static inline bool take_placed(Consumer *consumer, const PerfSample *sample, Error *error) {
  bool needs_check = sample->is_from_text && sample->depth > 1 &&
                     consumer->true_returns[sample->stack[1] % KNOWN_RETURNS] != sample->stack[1];
  return needs_check ? restore_returns(consumer, sample, error) : route(consumer, sample, error);
}

static bool take_after_trial(Consumer *consumer, PerfSample sample, Error *error) {
  if (!copy_trial_apply(consumer->trial, sample.space, &consumer->space))
    return fail_memory(error);
  sample.space = &consumer->space;
  return take_placed(consumer, &sample, error);
}

bool consumer_take(void *opaque, const PerfSample *sample, Error *error) {
  Consumer *consumer = opaque;
  if (!sample->may_be_in_copy)
    return take_placed(consumer, sample, error);
  bool is_held;
  if (!copy_trial_hear(consumer->trial, sample, &is_held))
    return fail_memory(error);
  return is_held || take_after_trial(consumer, *sample, error);
}

// An outlier is given the longest period that is none.
static bool release_longest(Consumer *consumer, uint64_t bound, uint64_t *outliers, Error *error) {
  const uint64_t *used = &consumer->samples[SOURCE_STACKS].used;
  for (size_t i = 0; i <= MOST_OUTLIERS; i++) {
    PerfSample sample = held_sample_get(&consumer->longest.held[i]);
    uint64_t used_before = *used;
    bool is_outlier = sample.period > bound;
    sample.period = count_min(sample.period, bound);
    if (sample.period && !take_stack(consumer, &sample, error))
      return false;
    *outliers += is_outlier ? *used - used_before : 0;
  }
  longest_free(&consumer->longest);
  return true;
}

bool consumers_finish_recording(Consumer *consumers, size_t count, uint64_t *outliers, Error *error) {
  CopyTrial *trial = consumers->trial;
  trial->is_over = true;
  for (size_t i = 0; i < trial->held.count; i++)
    if (!take_after_trial(consumers, held_sample_get(&trial->held.items[i]), error))
      return false;

  const LongestPeriods *parts[MAX_THREADS];
  for (size_t i = 0; i < count; i++)
    parts[i] = &consumers[i].longest;
  uint64_t bound;
  bool ok = outliers_find_bound(parts, count, &bound) || fail_memory(error);
  *outliers = 0;
  for (size_t i = 0; ok && i < count; i++)
    ok = release_longest(&consumers[i], bound, outliers, error);
  return ok;
}

void consumer_free(Consumer *consumer) {
  for (size_t i = 0; i < consumer->binary_count; i++) {
    unwinder_free(&consumer->unwinders[i]);
    stack_counts_free(&consumer->counts[i]);
  }
  free(consumer->unwinders);
  free(consumer->counts);
  for (ProfileSource source = 0; source < SOURCE_COUNT; source++)
    map_free(&consumer->deepest[source].outermost);
  vec_free(&consumer->space);
  vec_free(&consumer->stack);
  longest_free(&consumer->longest);
}
