// Thunks: stubs that only pass control on, and are no function of the source. A retpoline stands for an indirect call
// or jump, a return thunk for a return, and a linker or BOLT puts others in front of a function that is far or has
// moved.
#ifndef PREINLINE_BINARY_THUNKS_H
#define PREINLINE_BINARY_THUNKS_H

#include "binary/code.h"

typedef enum { THUNK_NONE, THUNK_FORWARDS, THUNK_RETURNS } ThunkKind;

typedef struct {
  uint64_t start, end;
  ThunkKind kind;
} Thunk;

// By address.
typedef VEC(Thunk) Thunks;

// Thunks are known by their symbols. Fails only when memory runs out.
bool thunks_find(Thunks *thunks, const MachineCode *code, const SymbolTable *symbols);

static inline ThunkKind thunks_kind_at(const Thunks *thunks, uint64_t address) {
  size_t begun = vec_count_up_to(thunks, start, address);
  return begun && address < thunks->items[begun - 1].end ? thunks->items[begun - 1].kind : THUNK_NONE;
}

// The kind of thunk that a direct branch leads to.
static inline ThunkKind thunks_entered_by(const Thunks *thunks, const Instruction *branch) {
  return branch->is_direct ? thunks_kind_at(thunks, instruction_target(branch)) : THUNK_NONE;
}

#endif
