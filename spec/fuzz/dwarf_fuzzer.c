// Opens the input as a linked file, with itself as its package, and decodes all of its DWARF.
#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/link_kind.h"

static void check_tree(const InlineTree *tree) {
  const InlineFrame *frames = tree->frames.items;
  for (uint32_t id = 0; id < tree->frames.count; id++) {
    assert(frames[id].parent <= id && id < frames[id].end && frames[id].end <= frames[frames[id].parent].end);
    assert(!frames[id].origin->name || frames[id].origin->unsuffixed_length <= strlen(frames[id].origin->name));
  }
}

static void decode(Binary *binary) {
  DebugInfo *info = &binary->debug_info;
  Error error;
  for (uint32_t unit = 0; unit < info->units.count; unit++) {
    const Subprograms *subprograms = debug_info_subprograms(info, unit, &error);
    const LineTable *lines = debug_info_lines(info, unit, &error);
    for (size_t i = 0; subprograms && i < subprograms->list.count; i++) {
      const InlineTree *tree = debug_info_tree(info, &subprograms->list.items[i], &error);
      if (tree)
        check_tree(tree);
      if (lines)
        (void)line_table_find(lines, subprograms->list.items[i].start);
    }
  }
  LinkFacts facts;
  (void)binary_link_facts(binary, &facts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  int descriptor = memfd_create("input", 0);
  ssize_t written = write(descriptor, data, size);
  assert(written == (ssize_t)size);
  char path[32];
  (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  bool is_split = memmem(data, size, ".debug_info.dwo", strlen(".debug_info.dwo"));
  Error error;
  Binary *binary = binary_open(path, is_split ? (const char *const[]){path, NULL} : NULL, &error);
  if (binary)
    decode(binary);
  binary_close(binary);
  close(descriptor);
  return 0;
}
