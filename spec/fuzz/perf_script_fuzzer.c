// Fuzzes the reader of `perf script` text, and checks its SIMD fast path against the lexer, which defines the result.
#include "perf/script/lexer.h"
#include "perf/script/simd.h"
#include "recording.h"

// Whatever the fast path takes, the lexer must read alike.
static void compare_parsers(const char *line, const char *end) {
  static BranchEntry simd[MAX_BRANCHES], lexed[MAX_BRANCHES];
  static uint64_t stack[MAX_STACK_DEPTH];
  size_t count = 0, depth = 0;
  ScriptLine found;
  ScriptLineKind kind = script_lex((Span){line, end}, LEX_WITH_BRANCHES_IN_STACK, &found);
  if (script_simd_frames(line, stack, &depth) != line && (kind != LINE_FRAME || found.frame.number != stack[0]))
    abort();
  uint64_t simd_address, address;
  if (end - line >= ADDRESS_COLUMNS && script_simd_address(line, &simd_address)) {
    Span columns = span_trim((Span){line, line + ADDRESS_COLUMNS});
    if (!take_hex(&columns, &address) || columns.at != line + ADDRESS_COLUMNS || address != simd_address)
      abort();
  }
  const char *next = *line == ' ' ? script_simd_branches(line, simd, &count) : NULL;
  if (!next)
    return;
  if (next != end + 1 || kind != LINE_BRANCHES || script_heading_has_fields(&found.heading) ||
      script_lex_branches(&found.branches, lexed) != count || found.branches.at != found.branches.end)
    abort();
  for (size_t i = 0; i < count; i++)
    if (simd[i].source != lexed[i].source || simd[i].target != lexed[i].target)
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
