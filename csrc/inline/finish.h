// x
#ifndef PREINLINE_INLINE_FINISH_H
#define PREINLINE_INLINE_FINISH_H

#include "inline/engine.h"

bool engine_finish(Engine *engine, Layout layout);
void engine_release(Engine *engine);

#endif
