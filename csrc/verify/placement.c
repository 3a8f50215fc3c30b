// Looks for the traces that a profile leaves in a binary's layout, so that `verify` can tell a build that never got the
// profile. This file counts profiled functions that were moved to the front of the code. If there are none, it counts
// the signs against the profile's use: hot functions that share a section with cold ones, calls that lld would have
// sorted, and hot branches that jump over cold blocks. The Lua side weighs these counts.
//
// To know what is hot, it first predicts the counts that clang would have annotated each copy of a function with. They
// are approximate, so each function gets a lower and an upper bound on its hottest block.
#include "verify/placement.h"

#include "base/span.h"
#include "binary/link_kind.h"
#include "profile/summary.h"
#include "verify/marks.h"

// clang derives block counts from branch probabilities, so they only come near the profile's. A function counts as hot
// or as cold only if it stays so when its counts are off by these factors.
static const double PROBE_MARGIN = 1.01, CALL_MARGIN = 2, COLD_MARGIN = 32;
// The margin for a line's count is wide, since lines do not show how far a loop was unrolled or vectorised.
static const double LOOP_MARGIN = 512;

// The profile's record that gives its counts to one copy of a function, inlined or out of line, and the fraction of
// those counts that the copy gets.
typedef struct {
  NodeId node; // The value is NO_NODE if the counts cannot be predicted.
  double share;
} CountOrigin;

// The counts that clang would have given to each copy of a function, had the build used the profile.
typedef struct {
  const RebuiltCode *rebuilt;
  CountOrigin *by_stack; // By InlineStackId.
  NodeId loaded;         // The node whose samples are cached in `samples`.
  Samples samples;
  bool out_of_memory; // Some count was then returned as unknown, so check this flag before trusting a result.
} Annotation;

static const double UNKNOWN_COUNT = -1;

typedef struct {
  const ElfSymbol *symbol; // The function's symbol in the binary being inspected, or NULL if none or several.
  size_t symbol_count;
  double min_peak; // Some block of its out-of-line copy has at least this count.
  double max_peak; // No block of that copy has a higher count than this.
} FunctionHeat;

typedef struct {
  const RebuiltCode *rebuilt;
  Annotation annotation;
  FunctionHeat *heats; // By CatalogId.
  double hot;          // The count from which clang takes code to be hot.
} PlacementCheck;

// Where the sections and the C runtime lie in one binary.
typedef struct {
  Binary *binary;
  LinkerKind linker;
  AddressRange text, hot_text;
  uint64_t runtime; // The address of the C runtime's code in `text`, or 0 if unknown.
} TextLayout;

// The count of a line or probe in one copy, or with a `callee`, that of the calls from there to the callee. Returns
// UNKNOWN_COUNT if it cannot be predicted.
static double annotation_count(Annotation *annotation, InlineStackId stack, Site site, NameId callee) {
  const RebuiltCode *rebuilt = annotation->rebuilt;
  CountOrigin origin = annotation->by_stack[stack];
  if (!origin.node)
    return UNKNOWN_COUNT;
  NodeId context = callee ? profiled_calls_child(&rebuilt->profiled, origin.node, site, callee) : NO_NODE;
  // In a line-based profile, the sample loader gives no weight to a call that the profile has as an inlinee.
  if (context)
    return rebuilt->profile->probe_based ? origin.share * (double)rebuilt->entries[context] : UNKNOWN_COUNT;
  if (annotation->loaded != origin.node) {
    annotation->out_of_memory |= !node_load(rebuilt->profile, origin.node, &annotation->samples);
    annotation->loaded = origin.node;
  }
  const Sample *sample = annotation->out_of_memory
                             ? NULL
                             : samples_find(&annotation->samples, site, callee ? SAMPLE_TARGET : SAMPLE_LINE, callee);
  return sample ? origin.share * (double)sample->count : UNKNOWN_COUNT;
}

// Chooses the record for an inline stack, whose parent's record must already be chosen. An out-of-line copy has the
// counts of its function's base, which is the record with no caller. A copy that the sample loader inlined has those of
// its own context. A copy that the ordinary inliner made has the base's counts, scaled by the call's share of the
// base's entry count.
static CountOrigin origin_of(Annotation *annotation, const InlineStack *stack) {
  const RebuiltCode *rebuilt = annotation->rebuilt;
  const RebuiltFunction *function = &rebuilt->functions[stack->function];
  CountOrigin caller = annotation->by_stack[stack->parent];
  if (!function->name || rebuilt->is_stale[function->name] || (stack->parent && !caller.node))
    return (CountOrigin){0};
  NodeId base = profiled_calls_child(&rebuilt->profiled, ROOT, 0, function->name);
  if (!stack->parent)
    return (CountOrigin){base, 1};
  NodeId context = profiled_calls_child(&rebuilt->profiled, caller.node, stack->site, function->name);
  if (context)
    return (CountOrigin){context, caller.share};
  double calls = annotation_count(annotation, stack->parent, stack->site, function->name);
  double entry = base ? (double)rebuilt->entries[base] : 0;
  return calls > 0 && entry > 0 ? (CountOrigin){base, calls < entry ? calls / entry : 1} : (CountOrigin){0};
}

// Makes the counts unknown in the out-of-line code of each function that also has an inlined copy which the profile did
// not mark for inlining. The ordinary inliner subtracts such a copy's share from the out-of-line copy.
static bool forget_divided_bases(Annotation *annotation) {
  const RebuiltCode *rebuilt = annotation->rebuilt;
  bool *is_divided = new_array(bool, rebuilt->stacks.count);
  if (!is_divided)
    return false;
  for (InlineStackId id = 1; id < rebuilt->stacks.count; id++) {
    const InlineStack *stack = &rebuilt->stacks.items[id];
    NodeId node = annotation->by_stack[id].node;
    if (stack->parent && !(node && marks_is_request(node_at(rebuilt->profile, node))))
      is_divided[rebuilt->functions[stack->function].top] = true;
  }
  for (InlineStackId id = 1; id < rebuilt->stacks.count; id++) {
    InlineStackId parent = rebuilt->stacks.items[id].parent;
    is_divided[id] |= parent && is_divided[parent];
    annotation->by_stack[id].node = is_divided[id] ? NO_NODE : annotation->by_stack[id].node;
  }
  free(is_divided);
  return true;
}

static bool annotation_open(Annotation *annotation, const RebuiltCode *rebuilt) {
  *annotation = (Annotation){rebuilt, .by_stack = new_array(CountOrigin, rebuilt->stacks.count)};
  if (!annotation->by_stack)
    return false;
  for (InlineStackId id = 1; id < rebuilt->stacks.count; id++)
    annotation->by_stack[id] = origin_of(annotation, &rebuilt->stacks.items[id]);
  return forget_divided_bases(annotation) && !annotation->out_of_memory;
}

// A block counts as cold if the branch before it runs more than this many times as often. LLVM's Ext-TSP block layout
// still lets a branch fall through to a block that runs a third of the time, so the ratio must be well above 3.
enum { COLD_RATIO = 5 };

// One copy of a block probe, with its predicted count.
typedef struct {
  uint64_t address;
  double count;    // The count of all the probe's copies together, or UNKNOWN_COUNT.
  uint32_t copies; // How many copies the probe has. Unrolling and tail duplication make several.
} CountedProbe;

typedef VEC(CountedProbe) CountedProbes;

// The inline stack of a probe frame, given that of its caller, or NO_STACK.
static InlineStackId find_inlinee(const RebuiltCode *rebuilt, InlineStackId caller, const ProbeFrame *frame) {
  CatalogId callee = rebuilt_function_with(rebuilt, frame->guid);
  const InlineStack *stacks = rebuilt->stacks.items;
  InlineStackId id = caller ? stacks[caller].first_child : NO_STACK;
  while (id && (stacks[id].site != site_make(frame->site, 0) || stacks[id].function != callee))
    id = stacks[id].next_sibling;
  return id;
}

static int compare_addresses(const void *left, const void *right) {
  return COMPARE(((const CountedProbe *)left)->address, ((const CountedProbe *)right)->address);
}

// Lists a function's block probes by address. `top` is the stack of its out-of-line copy.
static bool list_probes(Annotation *annotation, const ElfSymbol *symbol, InlineStackId top, const ProbeTrees *trees,
                        CountedProbes *out) {
  InlineStackId *stacks = new_array(InlineStackId, trees->frames.count);
  // The number of copies of each probe, by frame and index. The key has the frame plus 1, since it may not be 0.
  Map copies = {0};
  bool ok = stacks && map_reserve(&copies, trees->probes.count + 1) && vec_reserve(out, trees->probes.count + 1);
  for (size_t i = 0; ok && i < trees->frames.count; i++) {
    const ProbeFrame *frame = &trees->frames.items[i];
    stacks[i] = i ? find_inlinee(annotation->rebuilt, stacks[frame->parent], frame) : top;
  }
  for (size_t i = 0; ok && i < trees->probes.count; i++)
    ++*map_claim(&copies, map_key(trees->probes.items[i].frame + 1, trees->probes.items[i].index));
  uint64_t guid = guid_of(symbol->name, strlen(symbol->name));
  for (size_t i = 0; ok && i < trees->probes.count; i++) {
    const Probe *probe = &trees->probes.items[i];
    // A probe's address is absolute, or an offset from a symbol. A probe in a part that was split from the function is
    // an offset from another symbol, and is left out.
    if (probe->type == PROBE_BLOCK && (!probe->place.symbol || probe->place.symbol == guid))
      out->items[out->count++] =
          (CountedProbe){probe->place.offset + (probe->place.symbol ? symbol->address : 0),
                         annotation_count(annotation, stacks[probe->frame], site_make(probe->index, 0), NO_NAME),
                         (uint32_t)map_get(&copies, map_key(probe->frame + 1, probe->index))};
  }
  vec_sort(out, compare_addresses);
  map_free(&copies);
  free(stacks);
  return ok;
}

// Whether there are probes from `start` to just before `end`, and all of them are far colder than `weight`.
static bool is_cold_between(const CountedProbes *probes, uint64_t start, uint64_t end, double weight) {
  size_t first = vec_count_up_to(probes, address, start - 1), i = first;
  for (; i < probes->count && probes->items[i].address < end; i++)
    if (probes->items[i].count < 0 || probes->items[i].count * COLD_RATIO >= weight)
      return false;
  return i > first;
}

static bool ends_block(const Instruction *at) { return at->flow != FLOW_STRAIGHT && at->flow != FLOW_CALL; }

// Whether the code from an address up to the next branch, or else to `limit`, has only cold probes.
static bool starts_cold(const CountedProbes *probes, MachineCode *code, uint64_t start, uint64_t limit, double weight) {
  CodeCursor cursor;
  bool more = code_find(code, start, &cursor);
  while (more && !ends_block(cursor.at) && cursor.at->address + cursor.at->size < limit)
    more = code_next(&cursor);
  return more && is_cold_between(probes, start, cursor.at->address + 1, weight);
}

// Counts a branch if exactly one of its successors is cold compared with `weight`, the count of the branch's block. One
// whose fall-through is cold counts only if everything that it skips is cold too, and is otherwise no evidence.
static void judge_branch(const CountedProbes *probes, MachineCode *code, const Instruction *at, double weight,
                         ColdJumps *jumps) {
  uint64_t next = at->address + at->size, target = instruction_target(at);
  bool falls_cold = starts_cold(probes, code, next, target, weight),
       jumps_cold = starts_cold(probes, code, target, UINT64_MAX, weight);
  jumps->to_cold += jumps_cold && !falls_cold;
  jumps->over_cold += falls_cold && !jumps_cold && is_cold_between(probes, next, target, weight);
}

// Judges the function's hot, forward conditional branches. A block's count is taken only from probes with one copy,
// since it is unknown how a count divides among several copies.
static void judge_branches(const CountedProbes *probes, MachineCode *code, const ElfSymbol *symbol, double hot,
                           ColdJumps *jumps) {
  uint64_t end = symbol->address + symbol->size;
  double weight = 0;
  size_t next = 0;
  CodeCursor cursor;
  for (bool more = code_find(code, symbol->address, &cursor); more && cursor.at->address < end;
       more = code_next(&cursor)) {
    const Instruction *at = cursor.at;
    for (; next < probes->count && probes->items[next].address <= at->address; next++)
      if (probes->items[next].copies == 1 && probes->items[next].count > weight)
        weight = probes->items[next].count;
    uint64_t target = instruction_target(at);
    if (at->flow == FLOW_CONDITIONAL && weight >= hot && target > at->address && target < end)
      judge_branch(probes, code, at, weight, jumps);
    weight = ends_block(at) ? 0 : weight;
  }
}

static AddressRange section_range(const ElfFile *file, const char *name) {
  Elf_Scn *section = elf_file_section(file, name, NULL);
  GElf_Shdr header;
  return section && gelf_getshdr(section, &header)
             ? (AddressRange){.start = header.sh_addr, .end = header.sh_addr + header.sh_size}
             : (AddressRange){0};
}

static bool is_in(AddressRange range, uint64_t address) { return address >= range.start && address < range.end; }

// Finds the C runtime by a symbol that crtbegin.o has in its plain `.text`: one name is GCC's, the other compiler-rt's.
static TextLayout read_layout(Binary *binary) {
  TextLayout at = {binary, binary_linker(binary), section_range(&binary->file, ".text"),
                   section_range(&binary->file, ".text.hot"), 0};
  for (size_t i = 0; !at.runtime && i < binary->symbols.list.count; i++) {
    const ElfSymbol *symbol = &binary->symbols.list.items[i];
    if ((!strcmp(symbol->name, "frame_dummy") || !strcmp(symbol->name, "__do_init")) && is_in(at.text, symbol->address))
      at.runtime = symbol->address;
  }
  return at;
}

static bool follows_runtime(const TextLayout *at, const ElfSymbol *symbol) {
  return symbol && at->runtime && symbol->address > at->runtime && is_in(at->text, symbol->address);
}

// The highest count in a node's own samples.
static double peak_of(const Node *node) {
  uint64_t peak = 0;
  Sample sample;
  for (BodyCursor cursor = body_cursor(&node->body); body_next(&cursor, &sample);)
    peak = count_max(peak, sample.count);
  return (double)peak;
}

static void raise_to(double *bound, double count) { *bound = count > *bound ? count : *bound; }

static double count_of_call(PlacementCheck *s, const RemainingCall *call) {
  NameId callee = s->rebuilt->functions[call->callee].name;
  return callee ? annotation_count(&s->annotation, call->caller, call->site, callee) : UNKNOWN_COUNT;
}

// Bounds the count of each out-of-line function's hottest block. For the upper bound, any copy of a function may have
// the counts of all its contexts together. inspect_function may raise the lower bound later.
static bool bound_peaks(PlacementCheck *s) {
  const RebuiltCode *rebuilt = s->rebuilt;
  double *sums = new_array(double, rebuilt->catalog->functions.count);
  if (!sums)
    return false;
  for (NodeId id = ROOT + 1; id < rebuilt->profile->nodes.count; id++)
    if (node_has_record(node_at(rebuilt->profile, id)))
      sums[rebuilt_function_of(rebuilt, id)] += peak_of(node_at(rebuilt->profile, id));
  for (InlineStackId id = 1; id < rebuilt->stacks.count; id++) {
    const InlineStack *stack = &rebuilt->stacks.items[id];
    FunctionHeat *heat = &s->heats[stack->outermost];
    raise_to(&heat->max_peak, sums[stack->function]);
    CountOrigin origin = s->annotation.by_stack[id];
    if (origin.node)
      raise_to(&heat->min_peak, origin.share * peak_of(node_at(rebuilt->profile, origin.node)) / LOOP_MARGIN);
    if (origin.node && !stack->parent)
      raise_to(&heat->min_peak, (double)rebuilt->entries[origin.node] / CALL_MARGIN);
  }
  for (size_t i = 0; i < rebuilt->calls.count; i++) {
    const RemainingCall *call = &rebuilt->calls.items[i];
    raise_to(&s->heats[rebuilt->stacks.items[call->caller].outermost].min_peak, count_of_call(s, call) / CALL_MARGIN);
  }
  free(sums);
  return true;
}

// Sets each function's `symbol` for one binary. A function whose code is in several binaries gets none.
static void find_symbols(PlacementCheck *s, const SymbolTable *symbols) {
  for (CatalogId id = 0; id < s->rebuilt->catalog->functions.count; id++) {
    s->heats[id].symbol_count = 0;
    s->heats[id].symbol = NULL;
  }
  for (size_t i = 0; i < symbols->list.count; i++) {
    const ElfSymbol *symbol = &symbols->list.items[i];
    CatalogId function = symbol_is_sized_function(symbol) ? rebuilt_function_named(s->rebuilt, symbol->name) : 0;
    if (function && s->rebuilt->functions[function].binary != SEVERAL_BINARIES)
      s->heats[function].symbol = s->heats[function].symbol_count++ ? NULL : symbol;
  }
}

// Whether the compiler made this function to construct or destroy a source file's global objects.
static bool is_global_initializer(const char *name) {
  return span_starts_with(span_of(name), "_GLOBAL__") || span_starts_with(span_of(name), "__cxx_global_");
}

// Counts the profiled functions in `.text.hot` or before the C runtime. The GNU linkers also put constructors and
// functions that are declared cold there, so with them only a function that may be hot counts. A global initializer
// runs once, but seems hot if it has inlined a function that is hot elsewhere.
static uint64_t count_moved(const PlacementCheck *s, const TextLayout *at) {
  const SymbolTable *symbols = &at->binary->symbols;
  uint64_t count = 0;
  for (size_t i = 0; i < symbols->list.count; i++) {
    const ElfSymbol *symbol = &symbols->list.items[i];
    bool is_first = symbol->address < at->runtime && is_in(at->text, symbol->address);
    if (!symbol_is_sized_function(symbol) || !(is_first || is_in(at->hot_text, symbol->address)))
      continue;
    CatalogId function = rebuilt_function_named(s->rebuilt, symbol->name);
    count +=
        function && s->rebuilt->functions[function].name != NO_NAME &&
        (at->linker == LINKER_LLD || (s->heats[function].max_peak >= s->hot && !is_global_initializer(symbol->name)));
  }
  return count;
}

// Uses the probes of a function that may be hot to judge its branches, and to raise its `min_peak` to a count that some
// machine block reaches even after unrolling and vectorising.
static bool inspect_function(PlacementCheck *s, Binary *binary, const ProbeRecord *record, ColdJumps *jumps) {
  CatalogId function = rebuilt_function_with(s->rebuilt, record->guid);
  FunctionHeat *heat = &s->heats[function];
  InlineStackId top = s->rebuilt->functions[function].top;
  if (!heat->symbol || !s->annotation.by_stack[top].node || heat->max_peak < s->hot)
    return true;
  ProbeTrees trees = {0};
  CountedProbes probes = {0};
  bool ok =
      probes_decode(&binary->probes, record, &trees) && list_probes(&s->annotation, heat->symbol, top, &trees, &probes);
  for (size_t i = 0; ok && i < probes.count; i++)
    raise_to(&heat->min_peak, probes.items[i].count / probes.items[i].copies / PROBE_MARGIN);
  if (ok && binary->code.decode)
    judge_branches(&probes, &binary->code, heat->symbol, s->hot, jumps);
  vec_free(&probes);
  probe_trees_free(&trees);
  return ok && !binary->code.out_of_memory;
}

// Finds the range of the object file's section that held an address. A line table has one sequence for each section.
static bool find_section(DebugInfo *info, uint64_t address, AddressRange *out, Error *error) {
  uint32_t unit = debug_info_unit_at(info, address);
  const LineTable *lines = unit == NO_UNIT ? NULL : debug_info_lines(info, unit, error);
  const AddressRange *sequence = lines ? ranges_containing(&lines->sequences, address, NULL) : NULL;
  *out = sequence ? *sequence : (AddressRange){0};
  return lines || unit == NO_UNIT;
}

// Whether the section has a function that is surely cold. Aliases, and functions merged by identical code folding,
// share the hot function's address, and do not count.
static bool holds_cold_function(const PlacementCheck *s, const SymbolTable *symbols, AddressRange section,
                                uint64_t hot_address) {
  for (size_t i = section.start ? vec_count_up_to(&symbols->list, address, section.start - 1) : symbols->list.count;
       i < symbols->list.count && symbols->list.items[i].address < section.end; i++) {
    const ElfSymbol *symbol = &symbols->list.items[i];
    CatalogId function = rebuilt_function_named(s->rebuilt, symbol->name);
    if (s->rebuilt->functions[function].top && s->heats[function].symbol == symbol && symbol->address != hot_address &&
        s->heats[function].max_peak * COLD_MARGIN < s->hot)
      return true;
  }
  return false;
}

// Counts the surely hot functions that were not given a hot section: a GNU linker left them after the C runtime, or
// they share a section with a cold function.
static bool count_hot_among_cold(const PlacementCheck *s, const TextLayout *at, uint64_t *count, Error *error) {
  for (CatalogId id = 1; id < s->rebuilt->catalog->functions.count; id++) {
    const ElfSymbol *symbol = s->heats[id].symbol;
    if (!symbol || s->heats[id].min_peak < s->hot || !is_in(at->text, symbol->address))
      continue;
    AddressRange section = {0};
    bool is_late = at->linker == LINKER_GNU && follows_runtime(at, symbol);
    if (!is_late && !find_section(&at->binary->debug_info, symbol->address, &section, error))
      return false;
    *count += is_late || holds_cold_function(s, &at->binary->symbols, section, symbol->address);
  }
  return true;
}

// Counts the calls with samples whose caller and callee both lie after the C runtime, though with a profile lld would
// have moved them to the front. This works only on x86-64: elsewhere, lld puts the sorted functions in the middle of
// the others, within reach of short branches.
static uint64_t count_unsorted_calls(PlacementCheck *s, const TextLayout *at) {
  const RebuiltCode *rebuilt = s->rebuilt;
  uint64_t count = 0;
  for (size_t i = 0; at->linker == LINKER_LLD && at->binary->file.machine == EM_X86_64 && i < rebuilt->calls.count;
       i++) {
    const RemainingCall *call = &rebuilt->calls.items[i];
    CatalogId caller = rebuilt->stacks.items[call->caller].outermost;
    count += caller != call->callee && follows_runtime(at, s->heats[caller].symbol) &&
             follows_runtime(at, s->heats[call->callee].symbol) && count_of_call(s, call) >= 1;
  }
  return count;
}

static bool inspect_binary(PlacementCheck *s, Binary *binary, CodePlacement *out, Error *error) {
  // BOLT has moved the code by a profile of its own, so the layout says nothing about ours.
  if (elf_file_section(&binary->file, ".note.bolt_info", NULL))
    return true;
  TextLayout at = read_layout(binary);
  out->functions_moved = count_moved(s, &at);
  if (out->functions_moved)
    return true;
  find_symbols(s, &binary->symbols);
  out->calls_unsorted = count_unsorted_calls(s, &at);
  for (size_t i = 0; s->rebuilt->profile->probe_based && i < binary->probes.records.count; i++)
    if (!inspect_function(s, binary, &binary->probes.records.items[i], &out->jumps))
      return fail_memory(error);
  return (!s->annotation.out_of_memory || fail_memory(error)) &&
         count_hot_among_cold(s, &at, &out->hot_among_cold, error);
}

// Finds clang's hot threshold. clang trusts the summary that a profile file stores, and otherwise computes one.
static bool find_hot_threshold(Profile *profile, double *out) {
  Summary summary = profile->stored_summary;
  if (!summary.cutoff_count && !summary_compute(profile, &summary))
    return false;
  *out = (double)count_max(summary.cutoff_count ? summary_threshold(&summary, HOT_CUTOFF) : 0, 1);
  return true;
}

bool placement_inspect(const RebuiltCode *rebuilt, CodePlacement *out, Error *error) {
  const Catalog *catalog = rebuilt->catalog;
  PlacementCheck s = {.rebuilt = rebuilt, .heats = new_array(FunctionHeat, catalog->functions.count)};
  bool ok = (s.heats && find_hot_threshold(rebuilt->profile, &s.hot) && annotation_open(&s.annotation, rebuilt) &&
             bound_peaks(&s)) ||
            fail_memory(error);
  for (size_t i = 0; ok && i < catalog->binaries.count; i++)
    ok = inspect_binary(&s, catalog->binaries.items[i], &out[i], error);
  free(s.annotation.by_stack);
  vec_free(&s.annotation.samples);
  free(s.heats);
  return ok;
}
