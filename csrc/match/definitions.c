// Works out which modules (compilation units) had each function's body, which decides where clang can inline it without
// LTO. Three things show that a module had a body: a DWARF subprogram in it, an inlined copy inside one of its
// functions, or a symbol within its address ranges. The evidence is sorted by function, so that comparing the modules
// of a caller and a callee is a scan of two short ranges.
#include "match/definitions.h"

// Records a definition if its function is wanted, which means that the profile names it.
static bool add(Definitions *out, const Catalog *catalog, ModuleDefinition definition) {
  return !catalog_function(catalog, definition.function)->is_wanted || vec_push(&out->list, definition);
}

// Adds the subprograms of each unit that has code. Those that the linker discarded count too: their DWARF remains, and
// shows that the module had the body.
static bool add_subprograms(Definitions *out, const Catalog *catalog, Error *error) {
  for (size_t c = 0; c < catalog->copies.count; c++) {
    const OutOfLineCopy *copy = &catalog->copies.items[c];
    // The copies of a unit are adjacent, and the unit is read only for the first of them.
    if (c && copy->unit == copy[-1].unit && copy->binary == copy[-1].binary)
      continue;
    const Subprograms *all =
        debug_info_subprograms(&catalog->binaries.items[copy->binary]->debug_info, copy->unit, error);
    if (!all)
      return false;
    for (size_t i = 0; i < all->list.count; i++) {
      const AbstractOrigin *origin = all->list.items[i].origin;
      CatalogId function = catalog_find(catalog, origin->unsuffixed_guid);
      if (!add(out, catalog, (ModuleDefinition){function, copy->binary, origin->module, all->list.items[i].start != 0}))
        return fail_memory(error);
    }
  }
  return true;
}

// An inlinee's body was available in the module of the outermost function that holds it.
static bool add_inlined(Definitions *out, const Catalog *catalog) {
  const CatalogFrame *frames = catalog->dwarf_frames.items;
  for (CatalogFrameId top = 1; top < catalog->dwarf_frames.count; top = frames[top].end)
    for (CatalogFrameId id = top + 1; id < frames[top].end; id++)
      if (!add(out, catalog, (ModuleDefinition){frames[id].function, frames[top].binary, frames[top].module, false}))
        return false;
  return true;
}

// Adds the functions that only a symbol shows. With -gline-tables-only, a function that has no inlinees may have no
// DIE, though its unit claims its address.
static bool add_symbols(Definitions *out, const Catalog *catalog, uint32_t index) {
  const Binary *binary = catalog->binaries.items[index];
  const DebugInfo *info = &binary->debug_info;
  for (size_t i = 0; i < binary->symbols.list.count; i++) {
    const ElfSymbol *symbol = &binary->symbols.list.items[i];
    CatalogId function =
        symbol->is_function && symbol->is_defined ? catalog_find(catalog, catalog_symbol_guid(symbol->name)) : 0;
    // Any module may have had a copy of a weak function, and without DIEs nothing shows which.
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

// Sorts the list, merges repeated definitions, and gives each function its range.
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
  if (!add_subprograms(out, catalog, error))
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

// Where the callee's body is, as seen from one definition of the root: the function that it would be inlined into.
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
  // Only the copies of the root that the linker kept will run, so only their modules are compared. A root that was
  // inlined everywhere has no such copy and may get one in any of its modules, so then all are compared.
  CalleeReach reach = reach_from(definitions, primary, to);
  for (uint32_t i = from.first; i < from.first + from.count; i++) {
    const ModuleDefinition *other = &definitions->list.items[i];
    if (other != primary && other->is_linked == primary->is_linked && reach_from(definitions, other, to) != reach)
      return REACH_SOME_MODULES;
  }
  return reach;
}
