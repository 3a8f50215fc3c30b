// Builds the table of functions by address that the profile generator works from, in llvm-profgen's three steps.
// The table says which function an address belongs to, and which branches are calls.
//
// 1. Each DWARF subprogram adds its ranges to the function of its name.
// 2. With pseudo-probes, each function symbol that no range holds adds a range of its own.
// 3. The symbols decide which ranges are entries, that is, where a call to the function lands.
//
// llvm-profgen reads all the DWARF first. This file reads only the compilation units that hold an address with a count,
// unless the DWARF is small or a symbol list is wanted.
#include "records/function_ranges.h"

typedef VEC(uint64_t) Addresses;

// Lists the addresses that the counts refer to: the starts of ranges, both ends of branches, and the calls in stacks.
static bool list_touched(const ContextCounters *counters, Addresses *out) {
  bool ok = true;
  for (size_t i = 0; ok && i < counters->pairs.count; i++) {
    const AddressPair *pair = &counters->pairs.items[i];
    ok = vec_push(out, pair->from) && (pair->is_range || vec_push(out, pair->to));
  }
  for (size_t i = LOST_STACK + 1; ok && i < counters->contexts.frames.count; i++)
    ok = vec_push(out, profiled_address(counters->profiled, counters->contexts.frames.items[i].call));
  return ok;
}

// Selects the compilation units that hold a touched address. Functions of one name count as one, so the units of the
// other functions with a touched function's name are selected too.
static bool select_units(const Binary *binary, const Addresses *touched, bool *selection) {
  Map names = {0};
  const ElfSymbol *previous = NULL;
  bool ok = true;
  for (size_t i = 0; ok && i < touched->count; i++) {
    debug_info_select(&binary->debug_info, touched->items[i], selection);
    const ElfSymbol *symbol = symbols_function_at(&binary->symbols, touched->items[i]);
    ok = !symbol || symbol == previous || map_put(&names, name_key(dwarf_name_of_symbol(symbol->name)), true);
    previous = symbol;
  }
  for (size_t i = 0; ok && i < binary->symbols.list.count; i++) {
    const ElfSymbol *symbol = &binary->symbols.list.items[i];
    if (symbol_is_sized_function(symbol) && map_get(&names, name_key(dwarf_name_of_symbol(symbol->name))))
      debug_info_select(&binary->debug_info, symbol->address, selection);
  }
  map_free(&names);
  return ok;
}

// Adds a range to the function of that name, which is created if it is new. Returns the function, or NULL when memory
// runs out.
static BinaryFunction *add_range(FunctionTable *functions, Span name, uint64_t start, uint64_t end) {
  uint64_t hash = hash_bytes(name.at, span_length(name));
  IndexProbe probe = index_probe(&functions->by_name, hash);
  while (index_next(&probe) && !span_equals(functions->list.items[probe.id].name, name))
    continue;
  BinaryFunctionId id = probe.id ? probe.id : (BinaryFunctionId)functions->list.count;
  if (!probe.id && (!vec_push(&functions->list, (BinaryFunction){.name = name, .callee_name = name}) ||
                    !index_add(&functions->by_name, hash, id)))
    return NULL;
  functions->list.items[id].range_count++;
  FunctionRange range = {start, end, id, (uint32_t)functions->ranges.count, false};
  return vec_push(&functions->ranges, range) ? &functions->list.items[id] : NULL;
}

static int compare_ranges(const void *left, const void *right) {
  const FunctionRange *a = left, *b = right;
  return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->order, b->order);
}

// If the code at the address was split off from a function and is to count as part of it, returns that function's
// symbol. Otherwise returns NULL.
static const ElfSymbol *owner_of(const ContextCounters *counters, uint64_t address) {
  if (!counters_is_split_part(counters, address))
    return NULL;
  return symbols_function_at(&counters->profiled->binary->symbols, profiled_split_from(counters->profiled, address));
}

// Returns the name of the function that a subprogram's ranges belong to. A split-off fragment is already part of its
// function's subprogram, but an outlined region has a subprogram of its own, and needs its owner's name.
static Span name_of_subprogram(const ContextCounters *counters, const Subprogram *subprogram) {
  const ElfSymbol *owner =
      strstr(subprogram->origin->name, OUTLINED_SUFFIX) ? owner_of(counters, subprogram->start) : NULL;
  return owner ? dwarf_name_of_symbol(owner->name) : span_of(subprogram->origin->name);
}

static bool add_subprograms(FunctionTable *functions, const ContextCounters *counters, const bool *selection, bool all,
                            Error *error) {
  DebugInfo *info = &counters->profiled->binary->debug_info;
  for (uint32_t unit = 0; unit < info->units.count; unit++) {
    if (!all && !selection[unit])
      continue;
    const Subprograms *subprograms = debug_info_subprograms(info, unit, error);
    if (!subprograms)
      return false;
    for (size_t i = 0; i < subprograms->ranges.count; i++) {
      const AddressRange *range = &subprograms->ranges.items[i];
      Span name = name_of_subprogram(counters, &subprograms->list.items[range->owner]);
      if (!add_range(functions, name, range->start, range->end))
        return fail_memory(error);
    }
  }
  vec_sort(&functions->ranges, compare_ranges);
  return true;
}

// Searches the first `count` ranges, which must be sorted, for the one that holds the address. Of ranges with the same
// start, the first is taken.
static FunctionRange *range_among(FunctionRange *ranges, size_t count, uint64_t address) {
  size_t begun = count ? count_up_to(&ranges->start, count, sizeof *ranges, address) : 0;
  while (begun > 1 && ranges[begun - 2].start == ranges[begun - 1].start)
    begun--;
  return begun && address < ranges[begun - 1].end ? &ranges[begun - 1] : NULL;
}

FunctionRange *function_range_at(const FunctionTable *functions, uint64_t address) {
  return range_among(functions->ranges.items, functions->ranges.count, address);
}

// Adds a range for each function symbol that lies outside all ranges, and flags a function that holds a symbol of
// another name. Symbols come in address order, so of the ranges added here only the last can hold the next symbol.
static bool add_symbols(FunctionTable *functions, const ContextCounters *counters) {
  const SymbolTable *symbols = &counters->profiled->binary->symbols;
  size_t described = functions->ranges.count;
  for (size_t i = 0; i < symbols->list.count; i++) {
    const ElfSymbol *symbol = &symbols->list.items[i];
    if (!symbol_is_sized_function(symbol))
      continue;
    const ElfSymbol *owner = owner_of(counters, symbol->address);
    Span name = dwarf_name_of_symbol((owner ? owner : symbol)->name);
    const FunctionRange *holder = range_among(functions->ranges.items, described, symbol->address);
    if (!holder && functions->ranges.count > described && symbol->address < vec_last(&functions->ranges).end)
      holder = &vec_last(&functions->ranges);
    BinaryFunction *function =
        holder ? &functions->list.items[holder->function]
               : add_range(functions, name, symbol->address, count_sum(symbol->address, symbol->size));
    if (!function)
      return false;
    function->is_symbol_only |= !holder;
    function->is_renamed |= !span_equals(function->name, name);
  }
  vec_sort(&functions->ranges, compare_ranges);
  return true;
}

// Flags the ranges at which functions are entered. A range must hold a symbol that is not a split-off part. If the
// function has several ranges, the symbol must also have the function's name, unless the function has a range that only
// a symbol describes, or holds a symbol of another name.
static void flag_entries(FunctionTable *functions, const ContextCounters *counters) {
  const SymbolTable *symbols = &counters->profiled->binary->symbols;
  for (size_t i = 0; i < symbols->list.count; i++) {
    const ElfSymbol *symbol = &symbols->list.items[i];
    bool may_be_entry = symbol->is_defined && !counters_is_split_part(counters, symbol->address);
    FunctionRange *range = may_be_entry ? function_range_at(functions, symbol->address) : NULL;
    const BinaryFunction *function = range ? &functions->list.items[range->function] : NULL;
    if (function && (function->range_count == 1 || function->is_symbol_only || function->is_renamed ||
                     span_equals(function->name, canonical_name(span_of(symbol->name)))))
      range->is_entry = true;
  }
}

static void flag_touched(FunctionTable *functions, const ContextCounters *counters, const Addresses *touched) {
  for (size_t i = 0; i < touched->count; i++)
    functions->list.items[function_id_at(functions, touched->items[i])].is_touched = true;
  for (size_t i = 0; i < counters->pairs.count; i++)
    if (counters->pairs.items[i].starts_range)
      functions->list.items[function_id_at(functions, counters->pairs.items[i].from)].is_executed = true;
  // Addresses outside all functions have set the flags of entry 0, which must stay blank.
  functions->list.items[0] = (BinaryFunction){0};
}

bool function_table_build(FunctionTable *functions, const ContextCounters *counters, Error *error) {
  Binary *binary = counters->profiled->binary;
  DebugInfo *info = &binary->debug_info;
  bool all = info->is_small || counters->settings->with_symbol_list;
  Addresses touched = {0};
  bool *selection = debug_info_new_selection(info);
  bool ok = ((selection && vec_push(&functions->list, (BinaryFunction){0}) && list_touched(counters, &touched) &&
              (all || select_units(binary, &touched, selection))) ||
             fail_memory(error)) &&
            add_subprograms(functions, counters, selection, all, error) &&
            (!binary->has_probes || add_symbols(functions, counters) || fail_memory(error));
  if (ok) {
    flag_entries(functions, counters);
    flag_touched(functions, counters, &touched);
  }
  free(selection);
  vec_free(&touched);
  return ok;
}

void function_table_free(FunctionTable *functions) {
  vec_free(&functions->list);
  index_free(&functions->by_name);
  vec_free(&functions->ranges);
}

// A branch is a call if it lands exactly at the start of an entry range.
NameId *function_table_callees(const FunctionTable *functions, const ContextCounters *counters) {
  NameId *names = new_array(NameId, counters->pairs.count);
  for (size_t i = 0; names && i < counters->pairs.count; i++) {
    const AddressPair *pair = &counters->pairs.items[i];
    const FunctionRange *range = pair->is_range ? NULL : function_range_at(functions, pair->to);
    if (!range || !range->is_entry || range->start != pair->to)
      continue;
    Span name = canonical_name(functions->list.items[range->function].callee_name);
    if (!(names[i] = names_intern_clipped(&counters->profile->names, name))) {
      free(names);
      return NULL;
    }
  }
  return names;
}

// Of ranges with the same start, only the first is listed, as it is the one that holds the addresses.
bool function_table_list_symbols(const FunctionTable *functions, Profile *profile) {
  for (size_t i = 0; i < functions->ranges.count; i++) {
    const FunctionRange *range = &functions->ranges.items[i];
    if (i && range[-1].start == range->start)
      continue;
    NameId name = names_intern_clipped(&profile->names, functions->list.items[range->function].name);
    if (!name || !vec_push(&profile->symbols, name))
      return false;
  }
  return true;
}
