// The pre-inliner's last step (inline/engine.h). Once every call is decided, it turns the trie of contexts into the
// profile that is written for clang.
#ifndef PREINLINE_INLINE_FINISH_H
#define PREINLINE_INLINE_FINISH_H

#include "inline/engine.h"

// Completes the figures in `engine->outcome`, and flags the profile as pre-inlined. `layout` says whether the result
// has nested inlinees or one record for each context. Records whose name many functions share, such as the initialisers
// of globals, are removed. Fails when memory runs out, or at the profile's limit of nodes.
bool engine_finish(Engine *engine, Layout layout);
// Call this after the last hook of the policy, the Lua script that decides. A summary that engine_finish kept or the
// policy chose survives any edit until then (SUMMARY_PINNED). Afterwards it lasts only until the counts are edited
// (SUMMARY_STEERED).
void engine_release(Engine *engine);

#endif
