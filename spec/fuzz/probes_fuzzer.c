// Decodes the input as each of the two pseudo-probe sections, and checks the shape of the trees.
#include <assert.h>

#include "elf/pseudo_probe.h"
#include "elf/symbols.h"

static void check_descriptors(const PseudoProbes *probes, const uint8_t *data, size_t size) {
  for (size_t i = 0; i < probes->descriptors.count; i++) {
    const ProbeDescriptor *descriptor = &probes->descriptors.items[i];
    const uint8_t *name = (const uint8_t *)descriptor->name;
    assert(probes_descriptor(probes, descriptor->guid) == descriptor);
    assert(name >= data && name + descriptor->length <= data + size);
    assert(span_length(source_name_of_symbol((Span){descriptor->name, descriptor->name + descriptor->length})) <=
           descriptor->length);
  }
}

static void check_trees(const ProbeTrees *trees) {
  const ProbeFrame *frames = trees->frames.items;
  for (uint32_t id = 0; id < trees->frames.count; id++) {
    assert(frames[id].parent <= id && id < frames[id].end && frames[id].end <= trees->frames.count);
    assert(frames[id].end <= frames[frames[id].parent].end);
  }
  for (size_t i = 0; i < trees->probes.count; i++) {
    const ProbeFrame *frame = &frames[trees->probes.items[i].frame];
    assert(frame->first_probe <= i && i - frame->first_probe < frame->probe_count);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ProbeSection section = {"input", data, size, size % 2 != 0};
  PseudoProbes probes = {0};
  ProbeTrees trees = {0};
  Error error;
  if (probes_read_descriptors(&probes, section, &error))
    check_descriptors(&probes, data, size);
  (void)probes_read_records(&probes, section, &error);
  for (size_t i = 0; i < probes.records.count; i++) {
    bool decoded = probes_decode(&probes, &probes.records.items[i], &trees);
    assert(decoded);
  }
  check_trees(&trees);
  probe_trees_free(&trees);
  probes_free(&probes);
  return 0;
}
