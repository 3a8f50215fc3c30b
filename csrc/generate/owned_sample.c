// Copies a perf sample together with its stack, branch records and mappings, so that `generate` can hold it back after
// the reader has reused its buffers. The pointers are set again on each get, because an OwnedSample may have moved, as
// it does in a growing vector.
#include "generate/owned_sample.h"

bool owned_sample_set(OwnedSample *owned, const PerfSample *sample) {
  owned->sample = *sample;
  owned->stack.count = owned->branches.count = owned->registers.count = owned->space.count = 0;
  return vec_append(&owned->stack, sample->stack, sample->depth) &&
         vec_append(&owned->branches, sample->branches, sample->branch_count) &&
         vec_append(&owned->registers, sample->registers.words, registers_bytes(sample->registers.mask)) &&
         vec_append(&owned->space, sample->space->items, sample->space->count);
}

PerfSample owned_sample_get(const OwnedSample *owned) {
  PerfSample sample = owned->sample;
  sample.stack = owned->stack.items;
  sample.branches = owned->branches.items;
  sample.registers.words = owned->registers.items;
  sample.space = &owned->space;
  return sample;
}

void owned_sample_free(OwnedSample *owned) {
  vec_free(&owned->stack);
  vec_free(&owned->branches);
  vec_free(&owned->registers);
  vec_free(&owned->space);
}
