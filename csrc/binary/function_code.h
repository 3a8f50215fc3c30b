// A function's instructions as the compiler first laid them out: with all of its fragments, and with each branch to a
// thunk as the indirect branch or the return that it stands for.
#ifndef PREINLINE_BINARY_FUNCTION_CODE_H
#define PREINLINE_BINARY_FUNCTION_CODE_H

#include "binary/fragments.h"
#include "binary/thunks.h"

// A zeroed one is empty.
typedef struct {
  const Instructions *instructions; // By address, so a fragment may come before the entry.
  uint32_t entry;                   // Its place among them.
  Instructions *copy;               // NULL where the stretch's own instructions serve.
} FunctionCode;

// The stretch is a function's main one, and has an instruction. Fails only when memory runs out.
bool function_code_open(FunctionCode *out, MachineCode *code, const Fragments *fragments, const Thunks *thunks,
                        uint32_t range);

static inline void function_code_free(FunctionCode *function) { free(function->copy); }

#endif
