// Reads a recording of a file named app, and touches all that each sample points to.
#ifndef PREINLINE_FUZZ_RECORDING_H
#define PREINLINE_FUZZ_RECORDING_H

#include "base/hash.h"
#include "perf/recording.h"

static bool begin_any(void *owner, const char *name, bool has_stacks, Error *error) {
  (void)owner, (void)name, (void)has_stacks, (void)error;
  return true;
}

static uint64_t any_symbol_address(void *owner, uint32_t file, Span name) {
  (void)owner, (void)file;
  return span_length(name) << PAGE_BITS;
}

static const char *any_function_at(void *owner, uint32_t file, uint64_t offset) {
  (void)owner, (void)file;
  return offset % 16 ? NULL : "f";
}

static bool add_to_digest(void *digest, const PerfSample *sample, Error *error) {
  (void)error;
  if (!sample->count || sample->depth > MAX_STACK_DEPTH || sample->branch_count > MAX_BRANCHES)
    abort();
  uint64_t hash = sample->count;
  for (size_t i = 0; i < sample->depth; i++)
    hash = hash_pair(hash, sample->stack[i] + (address_space_find(sample->space, sample->stack[i]) != NULL));
  for (size_t i = 0; i < sample->branch_count; i++)
    hash = hash_pair(hash + sample->branches[i].source, sample->branches[i].target);
  for (size_t i = 1; i < sample->space->count; i++)
    if (sample->space->items[i - 1].end > sample->space->items[i].start)
      abort();
  *(uint64_t *)digest += hash;
  return true;
}

static int fuzz_recording(const uint8_t *data, size_t size) {
  static const uint8_t ID[20] = {7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7};
  Mapping linked = {0x1000, 0x2000, 0x1000, 0, MAPPING_ASSUMED};
  WantedFile file = {"app", "app", ID, sizeof ID, {&linked, 1, 1}};
  uint64_t digest = 0;
  RecordingOptions options = {.files = &file, .file_count = 1, .pid = size % 4 == 1, .begin = begin_any, .threads = 1};
  options.mends = size % 3;
  options.symbol_address = any_symbol_address;
  options.function_at = any_function_at;
  options.consume = add_to_digest;
  options.consumers = (void *[]){&digest};
  Input input = input_of_bytes("input", data, size);
  RecordingFacts facts = {0};
  Error error = {""};
  if (!recording_read(&input, &options, &facts, &error) && !error.message[0])
    abort();
  recording_facts_free(&facts);
  input_close(&input);
  return 0;
}

#endif
