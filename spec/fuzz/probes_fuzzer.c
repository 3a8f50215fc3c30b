// Decodes the input as each of the two pseudo-probe sections, and checks the shape of the trees.
#include <assert.h>

#include "binary/probes.h"

static void check_descriptors(const Functions *functions, const uint8_t *data, size_t size) {
  for (FunctionId id = 1; id < functions->entries.count; id++) {
    const Function *function = function_at(functions, id);
    assert(functions_find(functions, function->guid) == id);
    if (!function->text)
      continue;
    assert((const uint8_t *)function->text >= data &&
           (const uint8_t *)function->text + function->length <= data + size);
    assert(plain_name_length(function->text, function->length) <= function->length);
  }
}

static void check_trees(const Probes *probes, const Functions *functions) {
  const Frame *frames = probes->frames.items;
  for (FrameId id = 1; id < probes->frames.count; id++) {
    assert(frames[id].function && frames[id].function < functions->entries.count);
    assert(frames[id].parent < id && id < frames[id].end && frames[id].end <= probes->frames.count);
    assert(!frames[id].parent || frames[id].end <= frames[frames[id].parent].end);
  }
  for (size_t i = 0; i < probes->calls.count; i++) {
    FrameId frame = probes->calls.items[i].frame;
    assert(frames[frame].first_call <= i && i - frames[frame].first_call < frames[frame].probe_count);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ProbeSection section = {"input", data, size, size % 2 != 0};
  Functions functions = {0};
  Probes probes = {0};
  Error error;
  if (probes_read_descriptors(section, &functions, &error))
    check_descriptors(&functions, data, size);
  if (probes_read_trees(section, &functions, &probes, &error))
    check_trees(&probes, &functions);
  probes_free(&probes);
  functions_free(&functions);
  return 0;
}
