// The last step of a pre-inliner run (inline/engine.h), which turns the decided trie into the profile that is written.
#ifndef PREINLINE_INLINE_FINISH_H
#define PREINLINE_INLINE_FINISH_H

#include "inline/engine.h"

// Completes the engine's outcome, and leaves the profile in `layout`, flagged as pre-inlined. Functions whose one name
// stands for many are removed. Fails when memory runs out, or at the profile's limit of nodes.
bool engine_finish(Engine *engine, Layout layout);
// Call this after the policy's last hook. It unpins a summary that the run kept or the policy chose, which from then on
// holds only as long as the counts are not edited.
void engine_release(Engine *engine);

#endif
