#include "match/definitions.h"

static bool add(Definitions *out, const Catalog *catalog, ModuleDefinition definition) {
  return !catalog_function(catalog, definition.function)->is_wanted || vec_push(&out->list, definition);
}

// The copies that the linker discarded count too: their DWARF stays, and tells that the module had the body.
static bool add_subprograms(Definitions *out, const Catalog *catalog, const OutOfLineCopy *copy, Error *error) {
  const Subprograms *all =
      debug_info_subprograms(&catalog->binaries.items[copy->binary]->debug_info, copy->unit, error);
  for (size_t i = 0; all && i < all->list.count; i++) {
    const AbstractOrigin *origin = all->list.items[i].origin;
    CatalogId function = catalog_find(catalog, origin->plain_guid);
    if (!add(out, catalog, (ModuleDefinition){function, copy->binary, origin->module, all->list.items[i].start != 0}))
      return fail_memory(error);
  }
  return all != NULL;
}

static bool add_units(Definitions *out, const Catalog *catalog, Error *error) {
  const OutOfLineCopy *copies = catalog->copies.items;
  for (size_t i = 0; i < catalog->copies.count; i++) {
    bool starts_unit = !i || copies[i].unit != copies[i - 1].unit || copies[i].binary != copies[i - 1].binary;
    if (starts_unit && !add_subprograms(out, catalog, &copies[i], error))
      return false;
  }
  return true;
}

static bool add_inlined(Definitions *out, const Catalog *catalog) {
  const CatalogFrame *frames = catalog->dwarf_frames.items;
  for (CatalogFrameId top = 1; top < catalog->dwarf_frames.count; top = frames[top].end)
    for (CatalogFrameId id = top + 1; id < frames[top].end; id++)
      if (!add(out, catalog, (ModuleDefinition){frames[id].function, frames[top].binary, frames[top].module, false}))
        return false;
  return true;
}

// With -gline-tables-only, a function that has no inlinees may have no entry, though its unit claims its address.
static bool add_symbols(Definitions *out, const Catalog *catalog, uint32_t index) {
  const Binary *binary = catalog->binaries.items[index];
  const DebugInfo *info = &binary->debug_info;
  for (size_t i = 0; i < binary->symbols.list.count; i++) {
    const ElfSymbol *symbol = &binary->symbols.list.items[i];
    CatalogId function =
        symbol->is_function && symbol->is_defined ? catalog_find(catalog, catalog_symbol_guid(symbol->name)) : 0;
    // Any module may have had a copy of a weak function, and without entries none of them shows it.
    if (!function || symbol->is_weak || catalog_function(catalog, function)->has_subprogram)
      continue;
    uint32_t unit = debug_info_unit_at(info, symbol->address);
    uint32_t module = unit == NO_UNIT ? 0 : source_file_of(info->units.items[unit].dies).module;
    if (!add(out, catalog, (ModuleDefinition){function, index, module, true}))
      return false;
  }
  return true;
}

static int compare_definitions(const void *left, const void *right) {
  const ModuleDefinition *a = left, *b = right;
  if (a->function != b->function)
    return COMPARE(a->function, b->function);
  return a->binary != b->binary ? COMPARE(a->binary, b->binary) : COMPARE(a->module, b->module);
}

static void index_by_function(Definitions *out, const Catalog *catalog) {
  vec_sort(&out->list, compare_definitions);
  uint32_t kept = 0;
  for (size_t i = 0; i < out->list.count; i++) {
    ModuleDefinition definition = out->list.items[i];
    if (kept && compare_definitions(&out->list.items[kept - 1], &definition) == 0) {
      out->list.items[kept - 1].is_linked |= definition.is_linked;
      continue;
    }
    DefinitionRange *function = &out->by_function[definition.function];
    if (!function->count++)
      function->first = kept;
    out->list.items[kept++] = definition;
  }
  out->list.count = kept;
  for (CatalogId id = 0; id < catalog->functions.count; id++)
    out->by_function[id].is_imported = catalog_function(catalog, id)->is_imported;
}

bool definitions_build(Definitions *out, const Catalog *catalog, Error *error) {
  *out = (Definitions){.by_function = new_array(DefinitionRange, catalog->functions.count)};
  if (!add_units(out, catalog, error))
    return false;
  bool ok = out->by_function && add_inlined(out, catalog);
  for (uint32_t binary = 0; ok && binary < catalog->binaries.count; binary++)
    ok = add_symbols(out, catalog, binary);
  if (ok)
    index_by_function(out, catalog);
  return ok || fail_memory(error);
}

void definitions_free(Definitions *definitions) {
  vec_free(&definitions->list);
  free(definitions->by_function);
}

const ModuleDefinition *definitions_primary(const Definitions *definitions, CatalogId function) {
  DefinitionRange range = definitions->by_function[function];
  for (uint32_t i = range.first; i < range.first + range.count; i++)
    if (definitions->list.items[i].is_linked)
      return &definitions->list.items[i];
  return range.count ? &definitions->list.items[range.first] : NULL;
}

static CalleeReach reach_from(const Definitions *definitions, const ModuleDefinition *root, DefinitionRange callee) {
  CalleeReach reach = REACH_OTHER_BINARY;
  for (uint32_t i = callee.first; i < callee.first + callee.count; i++) {
    const ModuleDefinition *definition = &definitions->list.items[i];
    if (definition->binary != root->binary)
      continue;
    if (definition->module == root->module)
      return root->module ? REACH_SAME_MODULE : REACH_UNKNOWN;
    reach = REACH_OTHER_MODULE;
  }
  return reach;
}

CalleeReach definitions_reach(const Definitions *definitions, CatalogId root, CatalogId callee) {
  const ModuleDefinition *primary = definitions_primary(definitions, root);
  DefinitionRange from = definitions->by_function[root], to = definitions->by_function[callee];
  if (!primary || !to.count)
    return primary && to.is_imported ? REACH_OTHER_BINARY : REACH_UNKNOWN;
  // Only the copies that the linker keeps will run. A function that was inlined everywhere may get one in any module.
  CalleeReach reach = reach_from(definitions, primary, to);
  for (uint32_t i = from.first; i < from.first + from.count; i++) {
    const ModuleDefinition *other = &definitions->list.items[i];
    if (other != primary && other->is_linked == primary->is_linked && reach_from(definitions, other, to) != reach)
      return REACH_SOME_MODULES;
  }
  return reach;
}
