// The calls among a function's instructions. Probes do not name a callee, and a line-based build has none.
#include "match/rebuilt.h"

typedef struct {
  uint64_t address;
  FunctionId callee;
  uint32_t frame;
} CallInstruction;

typedef VEC(CallInstruction) CallInstructions;

static FunctionId function_named(const Catalog *catalog, const char *name) {
  return name ? catalog_find(catalog, guid_of(name, plain_name_length(name, strcspn(name, "@")))) : NO_FUNCTION;
}

// NO_FUNCTION unless exactly one starts there: the linker folds identical functions, and constructors have aliases.
static FunctionId function_starting_at(const Catalog *catalog, const Symbols *symbols, uint64_t address) {
  const Symbol *found = NULL;
  for (size_t i = vec_count_up_to(&symbols->list, address, address);
       i-- && symbols->list.items[i].address == address;) {
    const Symbol *symbol = &symbols->list.items[i];
    if (!symbol_is_sized_function(symbol))
      continue;
    if (found)
      return NO_FUNCTION;
    found = symbol;
  }
  return function_named(catalog, found ? found->name : NULL);
}

// A jump that leaves the function is a tail call. An indirect one may be too, unless a probe would have said so.
static bool is_call(const Rebuilt *rebuilt, const Instruction *instruction, const AddressRange *range) {
  if (instruction->flow != FLOW_JUMP && instruction->flow != FLOW_CONDITIONAL)
    return instruction->flow == FLOW_CALL;
  if (!instruction->is_direct)
    return !rebuilt->profile->probe_based || !rebuilt->match->catalog.calls.count;
  return instruction_target(instruction) < range->start || instruction_target(instruction) >= range->end;
}

static bool list_calls(const Rebuilt *rebuilt, const Copy *copy, const AddressRange *range, CallInstructions *out) {
  const Catalog *catalog = &rebuilt->match->catalog;
  Binary *binary = catalog->binaries.items[copy->binary];
  CodeCursor cursor;
  for (bool more = code_find(&binary->code, range->start, &cursor); more && cursor.at->address < range->end;
       more = code_next(&cursor)) {
    const Instruction *at = cursor.at;
    if (!is_call(rebuilt, at, range))
      continue;
    uint64_t target = instruction_target(at);
    const Symbol *home = at->is_direct ? symbols_function_at(&binary->symbols, target) : NULL;
    FunctionId callee = home ? function_starting_at(catalog, &binary->symbols, target) : NO_FUNCTION;
    if (at->is_direct && !home)
      callee = function_named(catalog, stubs_name_at(&rebuilt->stubs, target));
    bool joins_parts = at->flow != FLOW_CALL && home && (home->address != target || callee == copy->function);
    if (!joins_parts && !vec_push(out, (CallInstruction){at->address, callee, 0}))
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
    LineRow row = line_table_find(lines, call->address);
    uint32_t offset = (row.line - tree->frames.items[call->frame].origin->first_line) & LINE_OFFSET_MASK;
    Site site = row.line ? rebuilt_site(rebuilt, offset, row.discriminator) : LOST_SITE;
    ok = vec_push(&rebuilt->calls, (RemainingCall){site, stacks[call->frame], call->callee, false});
  }
  vec_free(&calls);
  return ok || fail_memory(error);
}
