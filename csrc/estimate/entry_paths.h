// The likeliest way from a routine's entry to each block. A hot loop can be entered too seldom for any count to show
// it, and the compiler would take it for unreachable, so each hot block has its way in counted too.
#ifndef PREINLINE_ESTIMATE_ENTRY_PATHS_H
#define PREINLINE_ESTIMATE_ENTRY_PATHS_H

#include "estimate/function_cfg.h"

// The shape is fitted. Fills in `comes_from`, and fails only when memory runs out.
bool ways_in_find(Routine *routine);

#endif
