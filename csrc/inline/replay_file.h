// Formats an inline replay file, which lists the calls that must not be inlined. Those are the calls that the policy,
// the Lua script that makes the pre-inliner's decisions, has forbidden. A profile cannot say "do not inline", but
// clang's own inliner obeys such a file (-cgscc-inline-replay, read by LLVM's ReplayInlineAdvisor).
//
// Each entry of the file is a remark that names a callee and an inline stack, with a source line for each frame. clang
// looks a call up by the stack that it has at that moment. So one call needs a remark for each stack under which it can
// come up: longer ones once its caller is itself inlined, and shorter ones where ThinLTO first optimises an inlined
// caller in its own module.
#ifndef PREINLINE_INLINE_REPLAY_FILE_H
#define PREINLINE_INLINE_REPLAY_FILE_H

#include "inline/engine.h"
#include "match/source_calls.h"

typedef struct {
  Text text;                    // The remarks, sorted.
  uint64_t unwritten;           // How many forbidden calls have no remark, for lack of a source line or a usable name.
  uint64_t unwritten_count_sum; // The sum of those calls' counts in the profile.
} ReplayFile;

// Formats the file once the engine has decided every call. `source` converts probes to source lines. It may be NULL,
// but then no call of a probe-based profile can be written. Fails only when memory runs out. Free `out->text` even
// then.
bool replay_file_format(const Engine *engine, const SourceCalls *source, ReplayFile *out);

#endif
