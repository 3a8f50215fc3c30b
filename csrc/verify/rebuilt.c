// Reads the rebuilt binaries, those that clang compiled with the pre-inlined profile, to find what was inlined where
// and which calls remain. `verify` compares the result with the profile. The inline trees of the DWARF and of the
// pseudo-probes are interned into one trie of inline stacks. The remaining calls come from call probes and from
// disassembly, since a probe does not name its callee and a line-based build has no probes. The line table gives each
// call instruction its site, unless optimisation has removed its location.
#include "verify/rebuilt.h"

#include "dwarf/discriminator.h"

// Converts a line offset and a discriminator from one binary's DWARF to the profile's numbering of sites. A line-based
// profile holds only the base discriminator, so the other numbers that DWARF packs with it are removed.
static Site site_of(const RebuiltCode *rebuilt, uint32_t binary, uint32_t line, uint32_t discriminator) {
  bool is_probe = rebuilt->catalog->binaries.items[binary]->has_probes && discriminator_is_probe(discriminator);
  if (rebuilt->profile->probe_based)
    return is_probe ? site_make(discriminator_probe_index(discriminator), 0) : LOST_SITE;
  if (is_probe)
    return site_make(line, discriminator_base(discriminator));
  return site_make(line, rebuilt->is_flow_sensitive ? discriminator & FS_BASE_MASK
                                                    : discriminator_first_component(discriminator));
}

// Records that a binary has code of the function. The index is stored plus 1, since 0 means no binary.
static void note_binary(RebuiltFunction *function, uint32_t binary) {
  function->binary = !function->binary || function->binary == binary + 1 ? binary + 1 : SEVERAL_BINARIES;
}

// Assigns each function that has no symbol to the binaries that have it inlined. For a function with a symbol, inlined
// copies are ignored, since a library's users can inline its functions from a header.
static void locate_frames(RebuiltCode *rebuilt, const CatalogFrames *frames) {
  for (CatalogFrameId id = 1; id < frames->count; id++) {
    const CatalogFrame *frame = &frames->items[id];
    if (!catalog_function(rebuilt->catalog, frame->function)->has_symbol)
      note_binary(&rebuilt->functions[rebuilt_representative(rebuilt, frame->function)], frame->binary);
  }
}

// Finds which binary holds the code of each function.
static void locate_functions(RebuiltCode *rebuilt) {
  const Catalog *catalog = rebuilt->catalog;
  for (uint32_t binary = 0; binary < catalog->binaries.count; binary++) {
    const SymbolTable *symbols = &catalog->binaries.items[binary]->symbols;
    for (size_t i = 0; i < symbols->list.count; i++)
      if (symbol_is_sized_function(&symbols->list.items[i]))
        note_binary(&rebuilt->functions[rebuilt_function_named(rebuilt, symbols->list.items[i].name)], binary);
  }
  locate_frames(rebuilt, &catalog->dwarf_frames);
  locate_frames(rebuilt, &catalog->probe_frames);
  rebuilt->functions[NO_FUNCTION].binary = 0;
}

// Pairs `f.__uniq.N` in the binary with a plain `f` in the profile. A build with probes gives static functions that
// suffix, and clang ignores the suffix if the profile has no such names. If several functions match one `f`, the first
// becomes their representative, under which all of them are listed.
static void pair_unique_names(RebuiltCode *rebuilt) {
  const Names *names = &rebuilt->profile->names;
  for (CatalogId id = 1; id < rebuilt->catalog->functions.count; id++) {
    const CatalogFunction *function = catalog_function(rebuilt->catalog, id);
    const char *suffix =
        function->text ? find_unique_suffix((Span){function->text, function->text + function->length}) : NULL;
    if (!suffix || names_find_guid(names, function->guid))
      continue;
    NameId name = names_find_guid(names, guid_of(function->text, (size_t)(suffix - function->text)));
    if (!name)
      continue;
    if (!rebuilt->function_of[name])
      rebuilt->function_of[name] = id;
    rebuilt->functions[id].representative = rebuilt->function_of[name];
  }
}

// Records each function's name in the profile, and sets `has_own_tree` if the DWARF or the probes give the inline tree
// of an out-of-line copy. Returns whether the binaries lack one of the profile's functions.
static bool find_profiled_functions(RebuiltCode *rebuilt) {
  const Catalog *catalog = rebuilt->catalog;
  bool lacks_some = false;
  for (NodeId id = ROOT + 1; id < rebuilt->profile->nodes.count; id++) {
    const Node *node = node_at(rebuilt->profile, id);
    CatalogId function = rebuilt_function_of(rebuilt, id);
    if (node_is_alive(node) && function)
      rebuilt->functions[function].name = node->name;
    lacks_some |= node_is_alive(node) && !function;
  }
  for (size_t i = 0; i < catalog->copies.count; i++) {
    const OutOfLineCopy *copy = &catalog->copies.items[i];
    RebuiltFunction *function = &rebuilt->functions[rebuilt_representative(rebuilt, copy->function)];
    function->has_own_tree = true;
    function->module = copy->subprogram->origin->module;
  }
  // A top-level probe record proves an out-of-line copy only together with a symbol, since inlined probes that lost
  // their debug location form such a record too.
  for (CatalogId id = 1; rebuilt->profile->probe_based && id < catalog->functions.count; id++)
    rebuilt->functions[rebuilt_representative(rebuilt, id)].has_own_tree |=
        catalog_function(catalog, id)->probe_tree && catalog_function(catalog, id)->has_symbol;
  return lacks_some;
}

InlineStackId rebuilt_add_stack(RebuiltCode *rebuilt, InlineStack stack) {
  InlineStackId id = (InlineStackId)rebuilt->stacks.count;
  stack.outermost = stack.parent ? rebuilt->stacks.items[stack.parent].outermost : stack.function;
  stack.next_sibling = rebuilt->stacks.items[stack.parent].first_child;
  if (!vec_push(&rebuilt->stacks, stack))
    return NO_STACK;
  rebuilt->stacks.items[stack.parent].first_child = id;
  rebuilt->functions[stack.function].is_inlined |= stack.parent != NO_STACK;
  if (!stack.parent && stack.function)
    rebuilt->functions[stack.function].top = id;
  rebuilt->has_inlinees |= stack.parent != NO_STACK;
  return id;
}

// Finds or adds a stack. Returns NO_STACK when memory runs out.
static InlineStackId intern_stack(RebuiltCode *rebuilt, Index *index, InlineStack wanted) {
  uint64_t hash = hash_pair(wanted.site, (uint64_t)wanted.parent << 32 | wanted.function);
  for (IndexProbe probe = index_probe(index, hash); index_next(&probe);) {
    const InlineStack *known = &rebuilt->stacks.items[probe.id];
    if (known->parent == wanted.parent && known->site == wanted.site && known->function == wanted.function)
      return probe.id;
  }
  InlineStackId id = rebuilt_add_stack(rebuilt, wanted);
  return id && index_add(index, hash, id) ? id : NO_STACK;
}

// Interns the frames, and returns the stack of each in an array that the caller frees, or NULL if memory runs out.
static InlineStackId *add_frames(RebuiltCode *rebuilt, Index *index, const CatalogFrames *frames, bool are_probes) {
  InlineStackId *stacks = new_array(InlineStackId, frames->count);
  for (CatalogFrameId id = 1; stacks && id < frames->count; id++) {
    const CatalogFrame *frame = &frames->items[id];
    InlineStack stack = {.function = rebuilt_representative(rebuilt, frame->function), .parent = stacks[frame->parent]};
    if (frame->parent)
      stack.site =
          are_probes ? site_make(frame->line, 0) : site_of(rebuilt, frame->binary, frame->line, frame->discriminator);
    stacks[id] = intern_stack(rebuilt, index, stack);
    if (!stacks[id]) {
      free(stacks);
      return NULL;
    }
  }
  return stacks;
}

static bool add_probes(RebuiltCode *rebuilt, Index *index) {
  const Catalog *catalog = rebuilt->catalog;
  InlineStackId *stacks = add_frames(rebuilt, index, &catalog->probe_frames, true);
  bool ok = stacks != NULL;
  for (size_t i = 0; ok && i < catalog->calls.count; i++) {
    const CatalogCallProbe *probe = &catalog->calls.items[i];
    ok = vec_push(&rebuilt->calls,
                  (RemainingCall){site_make(probe->index, 0), stacks[probe->frame], NO_FUNCTION, probe->is_indirect});
  }
  free(stacks);
  return ok;
}

// An address with more symbols than this is taken to hold unrelated functions that identical code folding merged, so a
// call to it names no callee.
enum { MAX_ALIASES = 8 };

typedef struct {
  uint64_t address;
  const Instruction *instruction;
  CatalogId callee;
  uint32_t frame; // The innermost frame of the inline tree that holds the instruction.
} CallInstruction;

typedef VEC(CallInstruction) CallInstructions;

// The GUIDs of the functions that start at one address.
typedef struct {
  uint64_t items[MAX_ALIASES];
  size_t count;
} CalleeGuids;

// The functions that a direct call or jump leads to: the symbols at its target, or else the name of a PLT entry.
static CalleeGuids callees_of(const RebuiltCode *rebuilt, uint32_t binary, const Instruction *instruction) {
  const SymbolTable *symbols = &rebuilt->catalog->binaries.items[binary]->symbols;
  uint64_t target = instruction_target(instruction);
  CalleeGuids callees = {0};
  if (!instruction->is_direct)
    return callees;
  // The search finds the end of the symbols at the target, so the loop runs backwards.
  for (size_t i = vec_count_up_to(&symbols->list, address, target); i-- && symbols->list.items[i].address == target;) {
    if (!symbol_is_sized_function(&symbols->list.items[i]))
      continue;
    if (callees.count == MAX_ALIASES)
      return (CalleeGuids){0};
    callees.items[callees.count++] = catalog_symbol_guid(symbols->list.items[i].name);
  }
  const char *stub = callees.count ? NULL : plt_name_at(&rebuilt->plts[binary], target);
  if (stub)
    callees.items[callees.count++] = catalog_symbol_guid(stub);
  return callees;
}

// Whether an instruction may be a call. A jump that leaves the range is a tail call, and an indirect jump may be one.
static bool may_be_call(const Instruction *instruction, const AddressRange *range) {
  if (instruction->flow != FLOW_JUMP && instruction->flow != FLOW_CONDITIONAL)
    return instruction->flow == FLOW_CALL;
  uint64_t target = instruction_target(instruction);
  return !instruction->is_direct || target < range->start || target >= range->end;
}

static bool list_calls(const RebuiltCode *rebuilt, const OutOfLineCopy *copy, const AddressRange *range,
                       CallInstructions *out) {
  Binary *binary = rebuilt->catalog->binaries.items[copy->binary];
  CodeCursor cursor;
  for (bool more = code_find(&binary->code, range->start, &cursor); more && cursor.at->address < range->end;
       more = code_next(&cursor)) {
    const Instruction *at = cursor.at;
    if (!may_be_call(at, range))
      continue;
    uint64_t target = instruction_target(at);
    const ElfSymbol *enclosing = at->is_direct ? symbols_function_at(&binary->symbols, target) : NULL;
    CalleeGuids callees = callees_of(rebuilt, copy->binary, at);
    CatalogId callee = callees.count == 1 ? rebuilt_function_with(rebuilt, callees.items[0]) : NO_FUNCTION;
    // A jump into the middle of a symbol, or to another part of this function, only joins the parts of a split
    // function.
    bool joins_parts = at->flow != FLOW_CALL && enclosing &&
                       (enclosing->address != target || callee == rebuilt_representative(rebuilt, copy->function));
    if (!joins_parts && !vec_push(out, (CallInstruction){at->address, at, callee, 0}))
      return false;
  }
  return true;
}

static int compare_addresses(const void *left, const void *right) {
  return COMPARE(((const CallInstruction *)left)->address, ((const CallInstruction *)right)->address);
}

// Sets each call's innermost inline frame. The ranges of parents come first, so those of inlinees overwrite them.
static void find_frames(const InlineTree *tree, CallInstructions *calls) {
  vec_sort(calls, compare_addresses);
  for (size_t r = 0; r < tree->ranges.count; r++) {
    const AddressRange *range = &tree->ranges.items[r];
    for (size_t i = vec_count_up_to(calls, address, range->end - 1); i-- && calls->items[i].address >= range->start;)
      calls->items[i].frame = range->owner;
  }
}

// Records the possible callees of an instruction that has no site, for unlocated_calls.c.
static bool add_unlocated_call(RebuiltCode *rebuilt, uint32_t binary, CatalogId outermost,
                               const Instruction *instruction) {
  CalleeGuids callees = callees_of(rebuilt, binary, instruction);
  for (size_t i = 0; i < callees.count; i++) {
    CatalogId callee = rebuilt_function_with(rebuilt, callees.items[i]);
    uint64_t guid = callee ? catalog_function(rebuilt->catalog, callee)->guid : callees.items[i];
    if (!map_put(&rebuilt->unlocated, rebuilt_unlocated_key(outermost, guid), true))
      return false;
  }
  rebuilt->functions[outermost].has_unlocated_calls |= callees.count || !instruction->is_direct;
  return instruction->is_direct || map_put(&rebuilt->unlocated, rebuilt_unlocated_key(outermost, 0), true);
}

// Whether call probes show the remaining calls. They give sites by probe index, which a line-based profile cannot use.
static bool has_call_probes(const RebuiltCode *rebuilt) {
  return rebuilt->profile->probe_based && rebuilt->catalog->calls.count;
}

// Adds a call instruction as a remaining call, at the site that its row of the line table gives. `first_line` is that
// of the function in whose frame the instruction lies.
static bool add_call(RebuiltCode *rebuilt, uint32_t binary, const CallInstruction *call, const InlineStackId *stacks,
                     LineRow row, uint32_t first_line) {
  const Instruction *instruction = call->instruction;
  bool has_probe = rebuilt->catalog->calls.count && discriminator_is_probe(row.discriminator);
  // In a build with probes, an indirect jump that has a line but no call probe belongs to a switch.
  if (instruction->flow != FLOW_CALL && !instruction->is_direct && has_call_probes(rebuilt) && row.line && !has_probe)
    return true;
  // A conditional tail call has the line of its test, and not that of the call, unless it has kept a call probe.
  bool keeps_site = row.line && (instruction->flow != FLOW_CONDITIONAL || has_probe);
  Site site =
      keeps_site ? site_of(rebuilt, binary, (row.line - first_line) & LINE_OFFSET_MASK, row.discriminator) : LOST_SITE;
  bool is_indirect = has_probe && !instruction->is_direct && discriminator_is_indirect_call(row.discriminator);
  CatalogId outermost = rebuilt->stacks.items[stacks[call->frame]].outermost;
  return vec_push(&rebuilt->calls, (RemainingCall){site, stacks[call->frame], call->callee, is_indirect}) &&
         (site != LOST_SITE || !outermost || add_unlocated_call(rebuilt, binary, outermost, instruction));
}

// Adds the calls among the instructions of a copy. `stacks` has the stack of each frame of its inline tree.
static bool scan_code(RebuiltCode *rebuilt, const OutOfLineCopy *copy, const InlineStackId *stacks, Error *error) {
  DebugInfo *info = &rebuilt->catalog->binaries.items[copy->binary]->debug_info;
  const InlineTree *tree = debug_info_tree(info, copy->subprogram, error);
  const LineTable *lines = tree ? debug_info_lines(info, copy->unit, error) : NULL;
  if (!lines)
    return false;
  CallInstructions calls = {0};
  bool ok = true;
  // The ranges of frame 0, the out-of-line function, come first and cover all of its code.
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

static bool holds_profiled_code(const RebuiltCode *rebuilt, CatalogFrameId top) {
  const CatalogFrame *frames = rebuilt->catalog->dwarf_frames.items;
  for (CatalogFrameId id = top; id < frames[top].end; id++)
    if (rebuilt->functions[rebuilt_representative(rebuilt, frames[id].function)].name)
      return true;
  return false;
}

// Disassembles the copies that hold code of a profiled function, or with `everywhere`, all copies.
static bool add_call_instructions(RebuiltCode *rebuilt, const InlineStackId *stacks, bool everywhere, Error *error) {
  const Catalog *catalog = rebuilt->catalog;
  bool ok = true;
  rebuilt->shows_calls = has_call_probes(rebuilt);
  for (size_t i = 0; ok && i < catalog->copies.count; i++) {
    const OutOfLineCopy *copy = &catalog->copies.items[i];
    const MachineCode *code = &catalog->binaries.items[copy->binary]->code;
    rebuilt->shows_calls |= code->decode != NULL;
    if (code->decode && copy->tree && (everywhere || holds_profiled_code(rebuilt, copy->tree)))
      ok = scan_code(rebuilt, copy, stacks + copy->tree, error) && (!code->out_of_memory || fail_memory(error));
  }
  return ok;
}

static int compare_call_sites(const void *left, const void *right) {
  const RemainingCall *a = left, *b = right;
  return a->caller != b->caller ? COMPARE(a->caller, b->caller) : COMPARE(a->site, b->site);
}

// At one site, a call with a known callee sorts first, so that merging keeps it.
static int compare_calls(const void *left, const void *right) {
  int order = compare_call_sites(left, right);
  return order ? order : COMPARE(((const RemainingCall *)right)->callee, ((const RemainingCall *)left)->callee);
}

void rebuilt_merge_calls(RebuiltCode *rebuilt) {
  vec_sort(&rebuilt->calls, compare_calls);
  RemainingCall *calls = rebuilt->calls.items;
  size_t kept = 0;
  for (size_t i = 0; i < rebuilt->calls.count; i++) {
    if (kept && calls[i].site != LOST_SITE && compare_call_sites(&calls[kept - 1], &calls[i]) == 0)
      calls[kept - 1].is_indirect |= calls[i].is_indirect;
    else
      calls[kept++] = calls[i];
  }
  rebuilt->calls.count = kept;
}

// Indirect call promotion tests for one target, inlines it, and keeps the indirect call as a fallback for all other
// targets. A remaining call to the inlinee's own function is no such fallback, but a call that was not inlined.
bool rebuilt_keeps_fallback_call(const RebuiltCode *rebuilt, const InlineStack *stack) {
  RemainingCall wanted = {.site = stack->site, .caller = stack->parent};
  const RemainingCall *call = vec_search(&rebuilt->calls, &wanted, compare_call_sites);
  return call && call->callee != stack->function;
}

bool rebuilt_open(RebuiltCode *rebuilt, BinaryMatch *match, Profile *profile, Error *error) {
  Binaries binaries = match->catalog.binaries;
  // `functions` has a spare entry for each name, since unlocated_calls.c adds the profiled callers that the catalog
  // lacks.
  *rebuilt = (RebuiltCode){
      .catalog = &match->catalog,
      .function_of = match->function_of,
      .profile = profile,
      .plts = new_array(Plt, binaries.count),
      .functions = new_array(RebuiltFunction, match->catalog.functions.count + names_limit(&profile->names)),
      .entries = entry_count_all(profile),
      .is_stale = new_array(bool, names_limit(&profile->names))};
  for (size_t i = 0; rebuilt->plts && i < binaries.count; i++) {
    const SymbolTable *symbols = &binaries.items[i]->symbols;
    rebuilt->plts[i] = plt_find(&binaries.items[i]->file);
    // clang marks a build with flow-sensitive discriminators by a symbol. A stripped binary is assumed to be like the
    // profile.
    rebuilt->is_flow_sensitive |=
        symbols->has_fs_discriminators || (symbols->is_stripped && profile->fs_discriminators);
  }
  if (!rebuilt->plts || !rebuilt->functions || !rebuilt->entries || !rebuilt->is_stale ||
      !vec_push(&rebuilt->stacks, (InlineStack){0}) ||
      !profiled_calls_build(&rebuilt->profiled, profile, rebuilt->is_flow_sensitive || profile->fs_discriminators))
    return fail_memory(error);
  pair_unique_names(rebuilt);
  locate_functions(rebuilt);
  return true;
}

bool rebuilt_read(RebuiltCode *rebuilt, Error *error) {
  const Profile *profile = rebuilt->profile;
  // A profiled function that is missing may have been renamed, and could then be any function in the binaries.
  bool scans_all = find_profiled_functions(rebuilt) && profile->probe_based;
  // Optimisation can remove an inlinee's probes and leave its code, or the reverse, so either one proves inlining.
  Index index = {0};
  InlineStackId *of_dwarf = add_frames(rebuilt, &index, &rebuilt->catalog->dwarf_frames, false);
  bool ok = of_dwarf && (!profile->probe_based || add_probes(rebuilt, &index))
                ? add_call_instructions(rebuilt, of_dwarf, scans_all, error)
                : fail_memory(error);
  rebuilt_merge_calls(rebuilt);
  free(of_dwarf);
  index_free(&index);
  return ok;
}

void rebuilt_free(RebuiltCode *rebuilt) {
  vec_free(&rebuilt->stacks);
  vec_free(&rebuilt->calls);
  map_free(&rebuilt->unlocated);
  profiled_calls_free(&rebuilt->profiled);
  free(rebuilt->entries);
  free(rebuilt->plts);
  free(rebuilt->functions);
  free(rebuilt->is_stale);
}
