// x
#include "verify/placement.h"

#include "binary/link_kind.h"
#include "profile/summary.h"
#include "verify/annotation.h"

// clang derives block counts from branch probabilities, so they only come near the profile's. A function counts as
// hot or as cold only if it stays so when its counts are off by these factors.
static const double PROBE_MARGIN = 1.01, CALL_MARGIN = 2, COLD_MARGIN = 32;
static const double LOOP_MARGIN = 512; // Lines do not show how far a loop was unrolled or vectorised.

typedef struct {
  const ElfSymbol *symbol; // In the binary at hand. NULL unless there is just one.
  size_t symbol_count;
  double min_peak; // Some block of its out-of-line copy has at least this count,
  double max_peak; // and none has more than this.
} FunctionHeat;

typedef struct {
  const RebuiltCode *rebuilt;
  Annotation annotation;
  FunctionHeat *heats; // By FunctionId.
  double hot;          // clang's threshold.
} PlacementCheck;

// One binary, and the landmarks of its code.
typedef struct {
  Binary *binary;
  LinkerKind linker;
  AddressRange text, hot_text;
  uint64_t runtime; // Where the C runtime's code starts in `text`; 0 if that is not known.
} TextLayout;

// Ext-TSP layout leaves a block in line if it runs a third of the time, so "cold" starts well below that.
enum { COLD_RATIO = 5 };

typedef struct {
  uint64_t address;
  double count;    // Of all its copies together.
  uint32_t copies; // Unrolling and tail duplication make several.
} CountedProbe;

typedef VEC(CountedProbe) CountedProbes;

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

static bool count_probes(Annotation *annotation, const ElfSymbol *symbol, InlineStackId top, const ProbeTrees *trees,
                         CountedProbes *out) {
  InlineStackId *stacks = new_array(InlineStackId, trees->frames.count);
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

static void judge_branch(const CountedProbes *probes, MachineCode *code, const Instruction *at, double weight,
                         ColdJumps *jumps) {
  uint64_t next = at->address + at->size, target = instruction_target(at);
  bool falls_cold = starts_cold(probes, code, next, target, weight),
       jumps_cold = starts_cold(probes, code, target, UINT64_MAX, weight);
  jumps->to_cold += jumps_cold && !falls_cold;
  jumps->over_cold += falls_cold && !jumps_cold && is_cold_between(probes, next, target, weight);
}

// A block's weight comes only from probes with one copy, since the others' counts are shared out in unknown ways.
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

// crtbegin.o has one of these, from GCC or from compiler-rt, in a plain `.text` section.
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

// Any copy of a function may have the counts of all its contexts together. inspect_probes raises the lower bound later.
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

// The GNU linkers also move constructors and functions that are declared cold, so only warm code counts there.
static uint64_t count_moved(const PlacementCheck *s, const TextLayout *at) {
  const SymbolTable *symbols = &at->binary->symbols;
  uint64_t count = 0;
  for (size_t i = 0; i < symbols->list.count; i++) {
    const ElfSymbol *symbol = &symbols->list.items[i];
    bool is_first = symbol->address < at->runtime && is_in(at->text, symbol->address);
    if (!symbol_is_sized_function(symbol) || !(is_first || is_in(at->hot_text, symbol->address)))
      continue;
    CatalogId function = rebuilt_function_named(s->rebuilt, symbol->name);
    count += function && (at->linker == LINKER_LLD ? s->rebuilt->functions[function].name != NO_NAME
                                                   : s->heats[function].max_peak >= s->hot);
  }
  return count;
}

static bool inspect_function(PlacementCheck *s, Binary *binary, const ProbeRecord *record, ColdJumps *jumps) {
  CatalogId function = rebuilt_function_with(s->rebuilt, record->guid);
  FunctionHeat *heat = &s->heats[function];
  InlineStackId top = s->annotation.tops[function];
  if (!heat->symbol || !s->annotation.by_stack[top].node || heat->max_peak < s->hot)
    return true;
  ProbeTrees trees = {0};
  CountedProbes probes = {0};
  bool ok = probes_decode(&binary->probes, record, &trees) &&
            count_probes(&s->annotation, heat->symbol, top, &trees, &probes);
  for (size_t i = 0; ok && i < probes.count; i++)
    raise_to(&heat->min_peak, probes.items[i].count / probes.items[i].copies / PROBE_MARGIN);
  if (ok && binary->code.decode)
    judge_branches(&probes, &binary->code, heat->symbol, s->hot, jumps);
  vec_free(&probes);
  probe_trees_free(&trees);
  return ok && !binary->code.out_of_memory;
}

// A line table has one sequence for each section of an object file.
static bool find_section(DebugInfo *info, uint64_t address, AddressRange *out, Error *error) {
  uint32_t unit = debug_info_unit_at(info, address);
  const LineTable *lines = unit == NO_UNIT ? NULL : debug_info_lines(info, unit, error);
  const AddressRange *sequence = lines ? ranges_containing(&lines->sequences, address, NULL) : NULL;
  *out = sequence ? *sequence : (AddressRange){0};
  return lines || unit == NO_UNIT;
}

// Aliases and functions that the linker folded share the hot function's address, and say nothing.
static bool holds_cold_function(const PlacementCheck *s, const SymbolTable *symbols, AddressRange section,
                                uint64_t hot_address) {
  for (size_t i = section.start ? vec_count_up_to(&symbols->list, address, section.start - 1) : symbols->list.count;
       i < symbols->list.count && symbols->list.items[i].address < section.end; i++) {
    const ElfSymbol *symbol = &symbols->list.items[i];
    CatalogId function = rebuilt_function_named(s->rebuilt, symbol->name);
    if (s->annotation.tops[function] && s->heats[function].symbol == symbol && symbol->address != hot_address &&
        s->heats[function].max_peak * COLD_MARGIN < s->hot)
      return true;
  }
  return false;
}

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

// On other processors, lld puts the sorted functions in the middle of the others, within reach of short branches.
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
  // BOLT has moved the code by a profile of its own.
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

// clang trusts the summary that a binary profile holds.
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
  annotation_free(&s.annotation);
  free(s.heats);
  return ok;
}
