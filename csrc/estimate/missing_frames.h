// Before a function has set its frame pointer, and after it has restored its caller's, a stack lacks the call that led
// there. The next call on the stack tells which function made that one.
#ifndef PREINLINE_ESTIMATE_MISSING_FRAMES_H
#define PREINLINE_ESTIMATE_MISSING_FRAMES_H

#include "estimate/function_cfg.h"
#include "estimate/stack_samples.h"

// Shares each such sample among the calls that could be the lost one, as the whole stacks do. One that has none gets
// LOST_STACK. The list is no longer sorted afterwards. Fails only when memory runs out.
bool lost_callers_restore(StackSamples *samples, Routines *routines, size_t max_cycle_length);

#endif
