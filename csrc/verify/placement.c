#include "verify/placement.h"

#include "binary/link_kind.h"
#include "profile/summary.h"

// clang derives block counts from branch probabilities, so they only come near the profile's. A function counts as
// hot or as cold only if it stays so when its counts are off by these factors.
static const double PROBE_MARGIN = 1.01, CALL_MARGIN = 2, COLD_MARGIN = 32;
static const double LOOP_MARGIN = 512; // Lines do not show how far a loop was unrolled or vectorised.

typedef struct {
  const ElfSymbol *symbol; // In the binary at hand. NULL unless there is just one.
  size_t symbol_count;
  double least_peak; // Some block of its out-of-line copy has at least this count,
  double most_peak;  // and none has more than this.
} Heat;

typedef struct {
  const Rebuilt *rebuilt;
  Annotation annotation;
  Heat *heats;           // By FunctionId.
  FunctionId *outermost; // By StackId.
  double hot;            // clang's threshold.
} Survey;

// One binary, and the landmarks of its code.
typedef struct {
  Binary *binary;
  LinkerKind linker;
  AddressRange text, hot_text;
  uint64_t runtime; // Where the C runtime's code starts in `text`; 0 if that is not known.
} Landmarks;

static AddressRange section_range(const ElfFile *file, const char *name) {
  Elf_Scn *section = elf_file_section(file, name, NULL);
  GElf_Shdr header;
  return section && gelf_getshdr(section, &header)
             ? (AddressRange){.start = header.sh_addr, .end = header.sh_addr + header.sh_size}
             : (AddressRange){0};
}

static bool is_in(AddressRange range, uint64_t address) { return address >= range.start && address < range.end; }

// crtbegin.o has one of these, from GCC or from compiler-rt, in a plain `.text` section.
static Landmarks find_landmarks(Binary *binary) {
  Landmarks at = {binary, binary_linker(binary), section_range(&binary->file, ".text"),
                  section_range(&binary->file, ".text.hot"), 0};
  for (size_t i = 0; !at.runtime && i < binary->symbols.list.count; i++) {
    const ElfSymbol *symbol = &binary->symbols.list.items[i];
    if ((!strcmp(symbol->name, "frame_dummy") || !strcmp(symbol->name, "__do_init")) && is_in(at.text, symbol->address))
      at.runtime = symbol->address;
  }
  return at;
}

static bool follows_runtime(const Landmarks *at, const ElfSymbol *symbol) {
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

static double count_of_call(Survey *s, const RemainingCall *call) {
  NameId callee = s->rebuilt->uses[call->callee].name;
  return callee ? annotation_count(&s->annotation, call->caller, call->site, callee) : UNKNOWN_COUNT;
}

// Any copy of a function may have the counts of all its contexts together. survey_probes raises the lower bound later.
static bool bound_peaks(Survey *s) {
  const Rebuilt *rebuilt = s->rebuilt;
  double *sums = new_array(double, rebuilt->match->catalog.functions.count);
  FunctionId *outermost = s->outermost = new_array(FunctionId, rebuilt->stacks.count);
  bool ok = sums && outermost;
  for (NodeId id = ROOT + 1; ok && id < rebuilt->profile->nodes.count; id++)
    if (node_has_record(node_at(rebuilt->profile, id)))
      sums[rebuilt_function_of(rebuilt, id)] += peak_of(node_at(rebuilt->profile, id));
  for (StackId id = 1; ok && id < rebuilt->stacks.count; id++) {
    const InlineStack *stack = &rebuilt->stacks.items[id];
    outermost[id] = stack->parent ? outermost[stack->parent] : stack->function;
    Heat *heat = &s->heats[outermost[id]];
    raise_to(&heat->most_peak, sums[stack->function]);
    CountOrigin origin = s->annotation.by_stack[id];
    if (origin.node)
      raise_to(&heat->least_peak, origin.share * peak_of(node_at(rebuilt->profile, origin.node)) / LOOP_MARGIN);
    if (origin.node && !stack->parent)
      raise_to(&heat->least_peak, (double)s->annotation.entries[origin.node] / CALL_MARGIN);
  }
  for (size_t i = 0; ok && i < rebuilt->calls.count; i++) {
    const RemainingCall *call = &rebuilt->calls.items[i];
    raise_to(&s->heats[outermost[call->caller]].least_peak, count_of_call(s, call) / CALL_MARGIN);
  }
  free(sums);
  return ok;
}

static void find_symbols(Survey *s, const SymbolTable *symbols) {
  for (FunctionId id = 0; id < s->rebuilt->match->catalog.functions.count; id++)
    s->heats[id].symbol_count = 0, s->heats[id].symbol = NULL;
  for (size_t i = 0; i < symbols->list.count; i++) {
    const ElfSymbol *symbol = &symbols->list.items[i];
    FunctionId function = symbol_is_sized_function(symbol) ? rebuilt_function_named(s->rebuilt, symbol->name) : 0;
    if (function && s->rebuilt->uses[function].binary != SEVERAL_BINARIES)
      s->heats[function].symbol = s->heats[function].symbol_count++ ? NULL : symbol;
  }
}

// The GNU linkers also move constructors and functions that are declared cold, so only warm code counts there.
static uint64_t count_moved(const Survey *s, const Landmarks *at) {
  const SymbolTable *symbols = &at->binary->symbols;
  uint64_t count = 0;
  for (size_t i = 0; i < symbols->list.count; i++) {
    const ElfSymbol *symbol = &symbols->list.items[i];
    bool is_first = symbol->address < at->runtime && is_in(at->text, symbol->address);
    if (!symbol_is_sized_function(symbol) || !(is_first || is_in(at->hot_text, symbol->address)))
      continue;
    FunctionId function = rebuilt_function_named(s->rebuilt, symbol->name);
    count += function && (at->linker == LINKER_LLD ? s->rebuilt->uses[function].name != NO_NAME
                                                   : s->heats[function].most_peak >= s->hot);
  }
  return count;
}

static bool survey_probes(Survey *s, Binary *binary, Jumps *jumps) {
  const Rebuilt *rebuilt = s->rebuilt;
  for (size_t i = 0; rebuilt->profile->probe_based && i < binary->probes.records.count; i++) {
    const ProbeRecord *record = &binary->probes.records.items[i];
    FunctionId function = rebuilt_function_with(rebuilt, record->guid);
    Heat *heat = &s->heats[function];
    ProbedCode code = {binary, record, heat->symbol, s->annotation.tops[function]};
    double peak = 0;
    if (!code.symbol || !s->annotation.by_stack[code.top].node || heat->most_peak < s->hot)
      continue;
    if (!block_order_survey(&s->annotation, code, s->hot, jumps, &peak))
      return false;
    raise_to(&heat->least_peak, peak / PROBE_MARGIN);
  }
  return true;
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
static bool holds_cold_function(const Survey *s, const SymbolTable *symbols, AddressRange section,
                                uint64_t hot_address) {
  for (size_t i = section.start ? vec_count_up_to(&symbols->list, address, section.start - 1) : symbols->list.count;
       i < symbols->list.count && symbols->list.items[i].address < section.end; i++) {
    const ElfSymbol *symbol = &symbols->list.items[i];
    FunctionId function = rebuilt_function_named(s->rebuilt, symbol->name);
    if (s->annotation.tops[function] && s->heats[function].symbol == symbol && symbol->address != hot_address &&
        s->heats[function].most_peak * COLD_MARGIN < s->hot)
      return true;
  }
  return false;
}

static bool count_hot_among_cold(const Survey *s, const Landmarks *at, uint64_t *count, Error *error) {
  for (FunctionId id = 1; id < s->rebuilt->match->catalog.functions.count; id++) {
    const ElfSymbol *symbol = s->heats[id].symbol;
    if (!symbol || s->heats[id].least_peak < s->hot || !is_in(at->text, symbol->address))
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
static uint64_t count_unsorted_calls(Survey *s, const Landmarks *at) {
  const Rebuilt *rebuilt = s->rebuilt;
  uint64_t count = 0;
  for (size_t i = 0; at->linker == LINKER_LLD && at->binary->file.machine == EM_X86_64 && i < rebuilt->calls.count;
       i++) {
    const RemainingCall *call = &rebuilt->calls.items[i];
    FunctionId caller = s->outermost[call->caller];
    count += caller != call->callee && follows_runtime(at, s->heats[caller].symbol) &&
             follows_runtime(at, s->heats[call->callee].symbol) && count_of_call(s, call) >= 1;
  }
  return count;
}

static bool survey_binary(Survey *s, Binary *binary, CodePlacement *out, Error *error) {
  // BOLT has moved the code by a profile of its own.
  if (elf_file_section(&binary->file, ".note.bolt_info", NULL))
    return true;
  Landmarks at = find_landmarks(binary);
  out->functions_moved = count_moved(s, &at);
  if (out->functions_moved)
    return true;
  find_symbols(s, &binary->symbols);
  out->calls_unsorted = count_unsorted_calls(s, &at);
  return ((survey_probes(s, binary, &out->jumps) && !s->annotation.out_of_memory) || fail_memory(error)) &&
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

bool placements_survey(const Rebuilt *rebuilt, CodePlacement *out, Error *error) {
  const Catalog *catalog = &rebuilt->match->catalog;
  Survey s = {.rebuilt = rebuilt, .heats = new_array(Heat, catalog->functions.count)};
  bool ok = (s.heats && find_hot_threshold(rebuilt->profile, &s.hot) && annotation_open(&s.annotation, rebuilt) &&
             bound_peaks(&s)) ||
            fail_memory(error);
  for (size_t i = 0; ok && i < catalog->binaries.count; i++)
    ok = survey_binary(&s, catalog->binaries.items[i], &out[i], error);
  annotation_free(&s.annotation);
  free(s.outermost);
  free(s.heats);
  return ok;
}
