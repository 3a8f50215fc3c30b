// Finds a binary's thunks, such as retpolines and the linker's range-extension stubs, so that profile generation can
// attribute a call through one to the real callee. They are recognised by the names that clang, gcc, lld and BOLT give
// their symbols. The code is not inspected, so a thunk that was inlined or has no symbol is missed.
#include "binary/thunks.h"

#include "base/number.h"
#include "base/span.h"

static ThunkKind kind_of(Span name) {
  static const struct {
    const char *prefix;
    ThunkKind kind;
  } KINDS[] = {
      {"__llvm_retpoline_", THUNK_FORWARDS},    // -mretpoline
      {"__x86_indirect_", THUNK_FORWARDS},      // -mretpoline-external-thunk, and gcc's -mindirect-branch=thunk
      {"__llvm_lvi_thunk_", THUNK_FORWARDS},    // -mlvi-cfi
      {"__llvm_slsblr_thunk_", THUNK_FORWARDS}, // -mharden-sls=blr
      {"__AArch64", THUNK_FORWARDS},            // lld's thunks for a callee that is out of a branch's range
      {"__x86_return_thunk", THUNK_RETURNS},    // -mfunction-return
  };
  for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++)
    if (span_starts_with(name, KINDS[i].prefix))
      return KINDS[i].kind;
  // BOLT leaves a jump under this name where a function used to start.
  return span_ends_with(name, ".org.0") ? THUNK_FORWARDS : THUNK_NONE;
}

bool thunks_find(Thunks *thunks, const MachineCode *code, const SymbolTable *symbols) {
  for (size_t i = 0; i < symbols->list.count; i++) {
    const ElfSymbol *symbol = &symbols->list.items[i];
    ThunkKind kind = symbol->is_defined ? kind_of(span_of(symbol->name)) : THUNK_NONE;
    uint32_t range = kind ? code_range_at(code, symbol->address) : NO_SYMBOL_RANGE;
    if (range == NO_SYMBOL_RANGE)
      continue;
    // The thunk ends at the next symbol or after its own size, whichever is later. Neither suffices alone: gcc gives
    // its thunks no size, and a thunk written in assembly may have labels inside.
    uint64_t end = count_max(code->ranges.items[range].end, count_sum(symbol->address, symbol->size));
    if (!vec_push(thunks, (Thunk){symbol->address, end, kind}))
      return false;
  }
  return true;
}
