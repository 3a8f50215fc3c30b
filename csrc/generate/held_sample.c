#include "generate/held_sample.h"

bool held_sample_set(HeldSample *held, const PerfSample *sample) {
  held->sample = *sample;
  held->stack.count = held->branches.count = held->space.count = 0;
  return vec_append(&held->stack, sample->stack, sample->depth) &&
         vec_append(&held->branches, sample->branches, sample->branch_count) &&
         vec_append(&held->space, sample->space->items, sample->space->count);
}

PerfSample held_sample_get(const HeldSample *held) {
  PerfSample sample = held->sample;
  sample.stack = held->stack.items;
  sample.branches = held->branches.items;
  sample.space = &held->space;
  return sample;
}

void held_sample_free(HeldSample *held) {
  vec_free(&held->stack);
  vec_free(&held->branches);
  vec_free(&held->space);
}
