// Gathers the instructions of one function for its control-flow graph, on which block counts are estimated from timer
// samples. In the usual binary, with no thunks (stubs such as retpolines, which only pass control on), a function in
// one piece just uses the instructions from its symbol to the next. Otherwise the instructions of the function and of
// its fragments, such as `f.cold`, are copied and sorted by address, and a call or jump to a thunk is rewritten as the
// branch that the thunk stands for.
#include "binary/function_code.h"

static int compare_addresses(const void *left, const void *right) {
  return COMPARE(((const Instruction *)left)->address, ((const Instruction *)right)->address);
}

// Turns a branch to a forwarding thunk into an indirect branch, and a jump to a return thunk into a return. A
// conditional jump to a return thunk is left as it is, since InstructionFlow has no conditional return.
static Instruction without_thunk(Instruction instruction, const Thunks *thunks) {
  ThunkKind kind = thunks_entered_by(thunks, &instruction);
  bool returns = kind == THUNK_RETURNS && instruction.flow == FLOW_JUMP;
  if (returns)
    instruction.flow = FLOW_RETURN;
  if (returns || kind == THUNK_FORWARDS)
    instruction.is_direct = false;
  return instruction;
}

bool function_code_open(FunctionCode *out, MachineCode *code, const Fragments *fragments, const Thunks *thunks,
                        uint32_t range) {
  *out = (FunctionCode){.instructions = code_instructions(code, range)};
  if (!thunks->count && fragments_next(fragments, range) == NO_SYMBOL_RANGE)
    return true;
  size_t count = 0;
  for (uint32_t part = range; part != NO_SYMBOL_RANGE; part = fragments_next(fragments, part))
    count += code_instructions(code, part)->count;
  Instructions *copy = code->out_of_memory ? NULL : calloc(1, sizeof *copy + count * sizeof *copy->items);
  if (!copy)
    return false;
  for (uint32_t part = range; part != NO_SYMBOL_RANGE; part = fragments_next(fragments, part)) {
    const Instructions *instructions = code_instructions(code, part);
    for (size_t i = 0; i < instructions->count; i++)
      copy->items[copy->count++] = without_thunk(instructions->items[i], thunks);
  }
  // The main range was copied first, so the first instruction is the entry until the sort moves it.
  uint64_t entry = copy->items[0].address;
  qsort(copy->items, count, sizeof *copy->items, compare_addresses);
  *out = (FunctionCode){copy, instructions_find(copy, entry), copy};
  return true;
}
