#include "perf/script_lines.h"
#include "perf/script_quick.h"
#include "perf/script_words.h"
#include "recording.h"

// Whatever the quick parsers take, the plain one must read alike.
static void compare_parsers(const char *line, const char *end) {
  static BranchEntry quick[MAX_BRANCHES], plain[MAX_BRANCHES];
  static uint64_t stack[MAX_STACK_DEPTH];
  size_t count = 0, depth = 0;
  Line found = script_classify((Span){line, end}, true);
  if (script_quick_frames(line, stack, &depth) != line && (found.kind != LINE_FRAME || found.number != stack[0]))
    abort();
  uint64_t quick_address, address;
  if (end - line >= ADDRESS_COLUMNS && script_quick_address(line, &quick_address)) {
    Span columns = span_trim((Span){line, line + ADDRESS_COLUMNS});
    if (!take_hex(&columns, &address) || columns.at != line + ADDRESS_COLUMNS || address != quick_address)
      abort();
  }
  const char *next = *line == ' ' ? script_quick_branches(line, quick, &count) : NULL;
  if (!next)
    return;
  if (next != end + 1 || found.kind != LINE_BRANCHES || script_take_branches(&found.branches, plain) != count ||
      found.branches.at != found.branches.end)
    abort();
  for (size_t i = 0; i < count; i++)
    if (quick[i].source != plain[i].source || quick[i].target != plain[i].target)
      abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = new_array(char, size + SCRIPT_PADDING);
  if (!text)
    abort();
  memcpy(text, data, size);
  for (const char *line = text, *end; (end = memchr(line, '\n', (size_t)(text + size - line))); line = end + 1)
    compare_parsers(line, end);
  free(text);
  return fuzz_recording(data, size);
}
