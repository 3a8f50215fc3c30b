// Writes the calls that a policy forbade as an inline replay file. A profile cannot say "do not inline", but clang's
// own inliner obeys such a file (-cgscc-inline-replay, read by LLVM's ReplayInlineAdvisor).
//
// clang finds a line of the file by the callee and by the call's inline stack at that moment. So one call needs a line
// for each stack under which it can come up: longer ones once its caller is inlined in turn, and shorter ones where
// ThinLTO first optimises an inlined caller in its own module.
#ifndef PREINLINE_INLINE_REPLAY_FILE_H
#define PREINLINE_INLINE_REPLAY_FILE_H

#include "inline/engine.h"
#include "match/source_calls.h"

typedef struct {
  Text text; // The file's lines, sorted.
  // The number of forbidden calls that could not be written, since a line or a name is unknown, and their counts' sum.
  uint64_t unwritten, unwritten_count;
} ReplayFile;

// Formats the file for a finished run. `source` turns probes into lines, and may be NULL. Fails only when memory runs
// out. Free `out->text` even then.
bool replay_file_format(const Engine *engine, const SourceCalls *source, ReplayFile *out);

#endif
