// Builds the index from addresses to pseudo-probes with which probe_records.c turns counts of address ranges into a
// profile's counts. A pseudo-probe is a marker that clang leaves for each basic block and call, and by which it looks
// those counts up.
//
// A frame is one function, or one inlined copy of it, in the probes' inline tree. The .pseudo_probe section has one
// record for each function, named by the function's GUID, and gives addresses relative to symbols. As in llvm-profgen,
// only the records of functions that hold an address with a count (the touched ones) are decoded. Their probes are
// resolved to addresses and sorted.
//
// The end of the file has no counterpart in llvm-profgen. It recovers call probes for AArch64, where clang emits none:
// the DWARF discriminator of a call instruction holds the index of the call's probe, and so does the discriminator of
// each inlined call site around it.
#include "records/probe_map.h"

#include "base/radix_sort.h"
#include "dwarf/discriminator.h"

// Says which records of the probe section to decode, and how to resolve them.
typedef struct {
  Map wanted;    // The set of the GUIDs of the records to decode.
  Map addresses; // The address of each symbol that probes are relative to, by GUID.
  Map owners;    // From the GUID of an outlined region's symbol to that of the function that it came from.
  Map claimed;   // From an address to the GUID of the first record whose symbol is there.
} ProbeSelection;

// A probe while the probes of one frame are being sorted.
typedef struct {
  MappedProbe probe;
  uint32_t order; // Its position in the binary's section.
  size_t placed;  // Its index in the map's `placed`, or NOT_PLACED.
} SortedProbe;
#define NOT_PLACED SIZE_MAX

typedef VEC(SortedProbe) SortedProbes;

// A Map cannot have the key 0.
static uint64_t key_of(uint64_t guid) { return guid ? guid : 1; }
static uint64_t key_of_name(Span name) { return key_of(guid_of(name.at, span_length(name))); }

// Selects the record of each touched function, under the function's name and under any other symbol's name in it. Also
// notes the addresses of the symbols that start its ranges.
static bool select_records(ProbeSelection *selection, const ContextCounters *counters, const FunctionTable *functions) {
  const SymbolTable *symbols = &counters->profiled->binary->symbols;
  bool ok = true;
  for (size_t i = 1; ok && i < functions->list.count; i++)
    ok = !functions->list.items[i].is_touched ||
         map_put(&selection->wanted, key_of_name(functions->list.items[i].name), true);
  for (size_t i = 0; ok && i < symbols->list.count; i++) {
    const ElfSymbol *symbol = &symbols->list.items[i];
    const FunctionRange *range = function_range_at(functions, symbol->address);
    const BinaryFunction *function = range ? &functions->list.items[range->function] : NULL;
    if (!function || !function->is_touched)
      continue;
    if (function->is_renamed && symbol_is_sized_function(symbol))
      ok = map_put(&selection->wanted, key_of_name(dwarf_name_of_symbol(symbol->name)), true);
    // The call probes and inlinees of an outlined region are in a record under the region's own name.
    if (ok && counters_is_split_part(counters, symbol->address))
      ok = map_put(&selection->wanted, key_of_name(span_of(symbol->name)), true) &&
           map_put(&selection->owners, key_of_name(span_of(symbol->name)), key_of_name(canonical_name(function->name)));
    if (ok && range->start == symbol->address)
      ok = map_put(&selection->addresses, key_of_name(span_of(symbol->name)), symbol->address);
  }
  return ok;
}

// Resolves a probe's address. Returns 0 if it is relative to a symbol outside the touched functions.
static uint64_t address_of(const ProbeSelection *selection, ProbeAddress place) {
  uint64_t origin = place.symbol ? map_get(&selection->addresses, key_of(place.symbol)) : 0;
  return origin || !place.symbol ? origin + place.offset : 0;
}

// Decodes the record unless another record's function has the same address. Some linkers keep the probes of all the
// identical functions that they fold into one, and the shared code would then be counted once for each.
static bool decode_if_first(ProbeSelection *selection, const PseudoProbes *probes, const ProbeRecord *record,
                            ProbeTrees *trees) {
  uint64_t guid = key_of(record->guid), address = map_get(&selection->addresses, guid);
  uint64_t first = address ? map_get(&selection->claimed, address) : 0;
  return (first && first != guid) ||
         ((!address || map_put(&selection->claimed, address, guid)) && probes_decode(probes, record, trees));
}

// Decodes the wanted records, and attributes the frames of outlined regions to the functions that they came from.
// Skipping the records of folded functions is a correction to llvm-profgen, so it needs the setting `mends`.
static bool decode_records(ProbeSelection *selection, const ContextCounters *counters, ProbeTrees *trees) {
  const PseudoProbes *probes = &counters->profiled->binary->probes;
  bool ok = true;
  for (size_t i = 0; ok && i < probes->records.count; i++) {
    const ProbeRecord *record = &probes->records.items[i];
    if (map_get(&selection->wanted, key_of(record->guid)))
      ok = counters->settings->mends ? decode_if_first(selection, probes, record, trees)
                                     : probes_decode(probes, record, trees);
  }
  for (size_t i = 0; ok && selection->owners.count && i < trees->frames.count; i++) {
    uint64_t *guid = &trees->frames.items[i].guid, owner = map_get(&selection->owners, key_of(*guid));
    *guid = owner ? owner : *guid;
  }
  return ok;
}

static int compare_sites(const void *left, const void *right) {
  const SortedProbe *a = left, *b = right;
  return a->probe.site != b->probe.site ? COMPARE(a->probe.site, b->probe.site) : COMPARE(a->order, b->order);
}

// Appends one frame's probes to the map, sorted by site, and lists the addresses of those that have one.
static bool place_frame(ProbeMap *map, const ProbeTrees *trees, const ProbeFrame *frame,
                        const ProbeSelection *selection, const FunctionTable *functions, SortedProbes *entries) {
  entries->count = 0;
  for (uint32_t i = frame->first_probe; i < frame->first_probe + frame->probe_count; i++) {
    const Probe *probe = &trees->probes.items[i];
    uint64_t address = address_of(selection, probe->place);
    MappedProbe mapped = {site_make(probe->index, probe->discriminator), probe->frame,
                          function_id_at(functions, address), probe->type};
    if (!vec_push(entries, (SortedProbe){mapped, i, address ? map->placed.count : NOT_PLACED}) ||
        (address && !vec_push(&map->placed, (PlacedProbe){.address = address})))
      return false;
  }
  vec_sort(entries, compare_sites);
  for (size_t i = 0; i < entries->count; i++) {
    if (entries->items[i].placed != NOT_PLACED)
      map->placed.items[entries->items[i].placed].probe = (uint32_t)map->probes.count;
    if (!vec_push(&map->probes, entries->items[i].probe))
      return false;
  }
  return true;
}

// A function that holds a symbol of another name (`is_renamed`) gets its record under the name of its first probe's
// outermost frame. Calls to it must use that name too, so it becomes the `callee_name`.
static void set_callee_names(const ProbeMap *map, const PseudoProbes *probes, FunctionTable *functions) {
  // The loop runs backwards, so that a function's first entry range decides.
  for (size_t i = functions->ranges.count; i--;) {
    const FunctionRange *range = &functions->ranges.items[i];
    BinaryFunction *function = &functions->list.items[range->function];
    if (!function->is_touched || !function->is_renamed || !range->is_entry)
      continue;
    ProbeSpan span = probe_map_between(map, range->start, range->end - 1);
    if (span.first == span.end)
      continue;
    uint32_t top = map->probes.items[map->placed.items[span.first].probe].frame;
    while (map->frames.items[top].parent != top)
      top = map->frames.items[top].parent;
    const ProbeDescriptor *descriptor = probes_descriptor(probes, map->frames.items[top].guid);
    if (descriptor)
      function->callee_name = (Span){descriptor->name, descriptor->name + descriptor->length};
  }
}

bool probe_map_build(ProbeMap *map, const ContextCounters *counters, FunctionTable *functions) {
  ProbeSelection selection = {0};
  ProbeTrees trees = {0};
  SortedProbes entries = {0};
  bool ok = select_records(&selection, counters, functions) && decode_records(&selection, counters, &trees);
  for (size_t i = 0; ok && i < trees.frames.count; i++)
    ok = place_frame(map, &trees, &trees.frames.items[i], &selection, functions, &entries);
  ok = ok && vec_append(&map->frames, trees.frames.items, trees.frames.count) &&
       vec_radix_sort(&map->placed, ORDER_RISING);
  if (ok)
    set_callee_names(map, &counters->profiled->binary->probes, functions);
  map_free(&selection.wanted);
  map_free(&selection.addresses);
  map_free(&selection.owners);
  map_free(&selection.claimed);
  probe_trees_free(&trees);
  vec_free(&entries);
  return ok;
}

void probe_map_free(ProbeMap *map) {
  vec_free(&map->frames);
  vec_free(&map->probes);
  vec_free(&map->placed);
}

uint32_t probe_map_highest_index(const ProbeMap *map) {
  uint64_t highest = 0;
  for (size_t i = 0; i < map->probes.count; i++)
    highest = count_max(highest, site_line(map->probes.items[i].site));
  for (size_t i = 0; i < map->frames.count; i++)
    highest = count_max(highest, map->frames.items[i].site);
  return (uint32_t)highest;
}

ProbeSpan probe_map_between(const ProbeMap *map, uint64_t from, uint64_t to) {
  return (ProbeSpan){from ? (uint32_t)vec_count_up_to(&map->placed, address, from - 1) : 0,
                     (uint32_t)vec_count_up_to(&map->placed, address, to)};
}

uint32_t probe_map_call_at(const ProbeMap *map, uint64_t address) {
  for (ProbeSpan span = probe_map_between(map, address, address); span.first < span.end; span.first++) {
    uint32_t probe = map->placed.items[span.first].probe;
    if (probe_type_is_call(map->probes.items[probe].type))
      return probe;
  }
  return NO_PROBE;
}

// The state of probe_map_restore_calls.
typedef struct {
  ProbeMap *map;
  ContextCounters *counters;
  const FunctionTable *functions;
  Map seen;                  // The set of call addresses that have been handled.
  Map frames;                // From a DWARF inline scope to its new frame's index plus 1.
  VEC(InlineScopeId) scopes; // Scratch space for find_frame.
  VEC(PlacedProbe) placed;   // The new addresses, kept apart until the end so that the map stays sorted.
} CallRestorer;

// Sets `*frame` to the frame that stands for a DWARF inline scope, after making any that it and its parents still lack.
static bool find_frame(CallRestorer *r, InlineScopeId scope, uint32_t *frame) {
  const InlineScope *scopes = r->counters->source_map.scopes.items;
  r->scopes.count = 0;
  for (; scope && !map_get(&r->frames, scope); scope = scopes[scope].parent)
    if (!vec_push(&r->scopes, scope))
      return false;
  // If no parent has a frame yet, the outermost new frame gets its own index as its parent, which makes it a root.
  *frame = scope ? (uint32_t)map_get(&r->frames, scope) - 1 : (uint32_t)r->map->frames.count;
  while (r->scopes.count) {
    scope = vec_pop(&r->scopes);
    uint32_t discriminator = site_discriminator(scopes[scope].site);
    ProbeFrame added = {names_get(&r->counters->profile->names, scopes[scope].name)->guid, *frame,
                        .site = discriminator_is_probe(discriminator) ? discriminator_probe_index(discriminator) : 0};
    *frame = (uint32_t)r->map->frames.count;
    if (!vec_push(&r->map->frames, added) || !map_put(&r->frames, scope, *frame + 1))
      return false;
  }
  return true;
}

// Adds a call probe at the address, if the instruction's discriminator encodes a probe's index.
static bool restore_call(CallRestorer *r, uint64_t address, Error *error) {
  if (!address || map_get(&r->seen, address) || probe_map_call_at(r->map, address) != NO_PROBE)
    return true;
  if (!map_put(&r->seen, address, true))
    return fail_memory(error);
  SourceLocationId id = source_map_at(&r->counters->source_map, address, error);
  SourceLocation location = r->counters->source_map.list.items[id];
  if (!location.scope || !discriminator_is_probe(site_discriminator(location.site)))
    return id != 0;
  MappedProbe probe = {site_make(discriminator_probe_index(site_discriminator(location.site)), 0), 0,
                       function_id_at(r->functions, address), PROBE_DIRECT_CALL};
  return (find_frame(r, location.scope, &probe.frame) &&
          vec_push(&r->placed, (PlacedProbe){address, (uint32_t)r->map->probes.count}) &&
          vec_push(&r->map->probes, probe)) ||
         fail_memory(error);
}

// Returns whether the pair is a call or a tail call. The discriminator alone cannot tell, because a jump within a
// function may share a call's row of the line table.
static bool is_call(const CallRestorer *r, const AddressPair *pair) {
  CodeCursor source;
  if (pair->is_range || !code_find(&r->counters->profiled->binary->code, pair->from, &source))
    return false;
  bool leaves_function = function_id_at(r->functions, pair->from) != function_id_at(r->functions, pair->to);
  return source.at->flow == FLOW_CALL || (source.at->flow != FLOW_RETURN && leaves_function);
}

// Does nothing if the binary has call probes. Otherwise makes one for each counted call, and each call on a stack.
bool probe_map_restore_calls(ProbeMap *map, ContextCounters *counters, const FunctionTable *functions, Error *error) {
  for (size_t i = 0; i < map->probes.count; i++)
    if (probe_type_is_call(map->probes.items[i].type))
      return true;
  CallRestorer r = {.map = map, .counters = counters, .functions = functions};
  bool ok = true;
  for (size_t i = 0; ok && i < counters->pairs.count; i++)
    ok = !is_call(&r, &counters->pairs.items[i]) || restore_call(&r, counters->pairs.items[i].from, error);
  for (size_t i = LOST_STACK + 1; ok && i < counters->contexts.frames.count; i++)
    ok = restore_call(&r, profiled_address(counters->profiled, counters->contexts.frames.items[i].call), error);
  ok =
      ok && ((vec_append(&map->placed, r.placed.items, r.placed.count) && vec_radix_sort(&map->placed, ORDER_RISING)) ||
             fail_memory(error));
  map_free(&r.seen);
  map_free(&r.frames);
  vec_free(&r.scopes);
  vec_free(&r.placed);
  return ok;
}
