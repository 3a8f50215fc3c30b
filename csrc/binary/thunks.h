// Thunks: stubs that only pass control on, and are not functions of the source. A retpoline stands for an indirect call
// or jump, and a return thunk for a return. A linker or BOLT puts other thunks in front of a function that is far away
// or has moved. Profile generation looks through them, so that a call's target is the real callee.
#ifndef PREINLINE_BINARY_THUNKS_H
#define PREINLINE_BINARY_THUNKS_H

#include "binary/code.h"

// A thunk either forwards a call or a jump to its real target, or returns on behalf of the function that jumped to it.
typedef enum { THUNK_NONE, THUNK_FORWARDS, THUNK_RETURNS } ThunkKind;

typedef struct {
  uint64_t start, end;
  ThunkKind kind;
} Thunk;

// A binary's thunks, sorted by address.
typedef VEC(Thunk) Thunks;

// Lists the thunks, which are recognised by their symbols. Fails only when memory runs out.
bool thunks_find(Thunks *thunks, const MachineCode *code, const SymbolTable *symbols);

// Returns the kind of the thunk that contains an address, or THUNK_NONE.
static inline ThunkKind thunks_kind_at(const Thunks *thunks, uint64_t address) {
  size_t begun = vec_count_up_to(thunks, start, address);
  return begun && address < thunks->items[begun - 1].end ? thunks->items[begun - 1].kind : THUNK_NONE;
}

// Returns the kind of the thunk that a direct branch leads to, or THUNK_NONE.
static inline ThunkKind thunks_entered_by(const Thunks *thunks, const Instruction *branch) {
  return branch->is_direct ? thunks_kind_at(thunks, instruction_target(branch)) : THUNK_NONE;
}

#endif
