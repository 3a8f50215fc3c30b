// A function's instructions as they would be without splitting or thunks, from which cfg.c builds the control-flow
// graph that is used to estimate block counts from timer samples. The function's fragments, such as `f.cold`, are
// included. Each branch to a thunk, such as a retpoline, is shown as the indirect branch or the return that it stands
// for.
#ifndef PREINLINE_BINARY_FUNCTION_CODE_H
#define PREINLINE_BINARY_FUNCTION_CODE_H

#include "binary/fragments.h"
#include "binary/thunks.h"

// A zeroed value is empty.
typedef struct {
  const Instructions *instructions; // The order is by address, so a fragment may come before the entry.
  uint32_t entry;                   // The index of the instruction at which the function is entered.
  Instructions *copy;               // The storage of `instructions`, or NULL if they are those of the symbol range.
} FunctionCode;

// Gathers the function whose main symbol range is `range`, which must have an instruction. Fails only when memory runs
// out.
bool function_code_open(FunctionCode *out, MachineCode *code, const Fragments *fragments, const Thunks *thunks,
                        uint32_t range);

static inline void function_code_free(FunctionCode *function) { free(function->copy); }

#endif
