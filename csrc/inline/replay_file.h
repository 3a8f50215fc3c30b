// The calls that a policy forbade, as a replay file for clang's own inliner.
//
// clang finds a line by the callee and by the call's inline stack at that moment, so one call needs a line for each
// stack under which it can come up: longer ones once its function is inlined in turn, and shorter ones where ThinLTO
// optimises a marked caller in its own module first.
#ifndef PREINLINE_INLINE_REPLAY_FILE_H
#define PREINLINE_INLINE_REPLAY_FILE_H

#include "inline/engine.h"
#include "match/source_calls.h"

typedef struct {
  Text text;                           // Sorted lines.
  uint64_t unwritten, unwritten_count; // Forbidden calls whose line or names are unknown, and their counts.
} ReplayFile;

// For a finished run. `source` may be NULL. Fails only when memory runs out. Free `out->text` even then.
bool replay_file_format(const Engine *engine, const SourceCalls *source, ReplayFile *out);

#endif
