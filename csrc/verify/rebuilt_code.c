// The calls among a function's instructions. Probes do not name a callee, and a line-based build has none.
#include "verify/rebuilt.h"

#include "dwarf/discriminator.h"

// More names at one address are functions that the linker folded, among which a call says nothing.
enum { MOST_ALIASES = 8 };

typedef struct {
  uint64_t address;
  const Instruction *instruction;
  FunctionId callee;
  uint32_t frame;
} CallInstruction;

typedef VEC(CallInstruction) CallInstructions;

// The GUIDs of the functions that start at one address.
typedef struct {
  uint64_t items[MOST_ALIASES];
  size_t count;
} Callees;

static Callees callees_of(const Rebuilt *rebuilt, uint32_t binary, const Instruction *instruction) {
  const SymbolTable *symbols = &rebuilt->match->catalog.binaries.items[binary]->symbols;
  uint64_t target = instruction_target(instruction);
  Callees callees = {0};
  if (!instruction->is_direct)
    return callees;
  for (size_t i = vec_count_up_to(&symbols->list, address, target); i-- && symbols->list.items[i].address == target;) {
    if (!symbol_is_sized_function(&symbols->list.items[i]))
      continue;
    if (callees.count == MOST_ALIASES)
      return (Callees){0};
    callees.items[callees.count++] = guid_of_symbol(symbols->list.items[i].name);
  }
  const char *stub = callees.count ? NULL : plt_name_at(&rebuilt->stubs[binary], target);
  if (stub)
    callees.items[callees.count++] = guid_of_symbol(stub);
  return callees;
}

// A jump that leaves the function is a tail call, and an indirect one may be.
static bool may_be_call(const Instruction *instruction, const AddressRange *range) {
  if (instruction->flow != FLOW_JUMP && instruction->flow != FLOW_CONDITIONAL)
    return instruction->flow == FLOW_CALL;
  uint64_t target = instruction_target(instruction);
  return !instruction->is_direct || target < range->start || target >= range->end;
}

static bool list_calls(const Rebuilt *rebuilt, const Copy *copy, const AddressRange *range, CallInstructions *out) {
  const Catalog *catalog = &rebuilt->match->catalog;
  Binary *binary = catalog->binaries.items[copy->binary];
  CodeCursor cursor;
  for (bool more = code_find(&binary->code, range->start, &cursor); more && cursor.at->address < range->end;
       more = code_next(&cursor)) {
    const Instruction *at = cursor.at;
    if (!may_be_call(at, range))
      continue;
    uint64_t target = instruction_target(at);
    const ElfSymbol *home = at->is_direct ? symbols_function_at(&binary->symbols, target) : NULL;
    Callees callees = callees_of(rebuilt, copy->binary, at);
    FunctionId callee = callees.count == 1 ? rebuilt_function_with(rebuilt, callees.items[0]) : NO_FUNCTION;
    bool joins_parts = at->flow != FLOW_CALL && home &&
                       (home->address != target || callee == rebuilt_namesake(rebuilt, copy->function));
    if (!joins_parts && !vec_push(out, (CallInstruction){at->address, at, callee, 0}))
      return false;
  }
  return true;
}

static int compare_addresses(const void *left, const void *right) {
  return COMPARE(((const CallInstruction *)left)->address, ((const CallInstruction *)right)->address);
}

// Parents come first, so the innermost frame has the last word.
static void find_frames(const InlineTree *tree, CallInstructions *calls) {
  vec_sort(calls, compare_addresses);
  for (size_t r = 0; r < tree->ranges.count; r++) {
    const AddressRange *range = &tree->ranges.items[r];
    for (size_t i = vec_count_up_to(calls, address, range->end - 1); i-- && calls->items[i].address >= range->start;)
      calls->items[i].frame = range->owner;
  }
}

static bool add_strays(Rebuilt *rebuilt, uint32_t binary, FunctionId outermost, const Instruction *instruction) {
  Callees callees = callees_of(rebuilt, binary, instruction);
  bool ok = true;
  for (size_t i = 0; ok && i < callees.count; i++) {
    FunctionId callee = rebuilt_function_with(rebuilt, callees.items[i]);
    uint64_t guid = callee ? function_at(&rebuilt->match->catalog, callee)->guid : callees.items[i];
    ok = vec_push(&rebuilt->strays, (Stray){outermost, guid});
  }
  return ok && (instruction->is_direct || vec_push(&rebuilt->strays, (Stray){outermost, 0}));
}

static bool add_call(Rebuilt *rebuilt, uint32_t binary, const CallInstruction *call, const StackId *stacks, LineRow row,
                     uint32_t first_line) {
  const Instruction *instruction = call->instruction;
  bool has_probe = rebuilt->match->catalog.calls.count && discriminator_is_probe(row.discriminator);
  // Among probes, an indirect jump that has a line and no probe is that of a switch.
  if (instruction->flow != FLOW_CALL && !instruction->is_direct && rebuilt_has_call_probes(rebuilt) && row.line &&
      !has_probe)
    return true;
  bool keeps_place = row.line && (instruction->flow != FLOW_CONDITIONAL || has_probe);
  Site site = keeps_place ? rebuilt_site(rebuilt, binary, (row.line - first_line) & LINE_OFFSET_MASK, row.discriminator)
                          : LOST_SITE;
  bool is_indirect = has_probe && !instruction->is_direct && discriminator_is_indirect_call(row.discriminator);
  FunctionId outermost = rebuilt->stacks.items[stacks[0]].function;
  return vec_push(&rebuilt->calls, (RemainingCall){site, stacks[call->frame], call->callee, is_indirect}) &&
         (site != LOST_SITE || !outermost || add_strays(rebuilt, binary, outermost, instruction));
}

bool rebuilt_scan_code(Rebuilt *rebuilt, const Copy *copy, const StackId *stacks, Error *error) {
  DebugInfo *info = &rebuilt->match->catalog.binaries.items[copy->binary]->debug_info;
  const InlineTree *tree = debug_info_tree(info, copy->subprogram, error);
  const LineTable *lines = tree ? debug_info_lines(info, copy->unit, error) : NULL;
  if (!lines)
    return false;
  CallInstructions calls = {0};
  bool ok = true;
  for (size_t r = 0; ok && r < tree->ranges.count && !tree->ranges.items[r].owner; r++)
    ok = list_calls(rebuilt, copy, &tree->ranges.items[r], &calls);
  find_frames(tree, &calls);
  for (size_t i = 0; ok && i < calls.count; i++) {
    const CallInstruction *call = &calls.items[i];
    ok = add_call(rebuilt, copy->binary, call, stacks, line_table_find(lines, call->address),
                  tree->frames.items[call->frame].origin->first_line);
  }
  vec_free(&calls);
  return ok || fail_memory(error);
}
