#include "match/definitions.h"

static bool add(Definitions *out, const Catalog *catalog, Definition definition) {
  return !function_at(catalog, definition.function)->is_wanted || vec_push(&out->list, definition);
}

// The copies that the linker discarded count too: their DWARF stays, and tells that the module had the body.
static bool add_subprograms(Definitions *out, const Catalog *catalog, const Copy *copy, Error *error) {
  const Subprograms *all =
      debug_info_subprograms(&catalog->binaries.items[copy->binary]->debug_info, copy->unit, error);
  for (size_t i = 0; all && i < all->list.count; i++) {
    const AbstractOrigin *origin = all->list.items[i].origin;
    FunctionId function = catalog_find(catalog, origin->plain_guid);
    if (!add(out, catalog, (Definition){function, copy->binary, origin->module, all->list.items[i].start != 0}))
      return fail_memory(error);
  }
  return all != NULL;
}

static bool add_units(Definitions *out, const Catalog *catalog, Error *error) {
  const Copy *copies = catalog->copies.items;
  for (size_t i = 0; i < catalog->copies.count; i++) {
    bool starts_unit = !i || copies[i].unit != copies[i - 1].unit || copies[i].binary != copies[i - 1].binary;
    if (starts_unit && !add_subprograms(out, catalog, &copies[i], error))
      return false;
  }
  return true;
}

static bool add_inlined(Definitions *out, const Catalog *catalog) {
  const Frame *frames = catalog->dwarf_frames.items;
  for (FrameId top = 1; top < catalog->dwarf_frames.count; top = frames[top].end)
    for (FrameId id = top + 1; id < frames[top].end; id++)
      if (!add(out, catalog, (Definition){frames[id].function, frames[top].binary, frames[top].module, false}))
        return false;
  return true;
}

// With -gline-tables-only, a function that has no inlinees may have no entry, though its unit claims its address.
static bool add_symbols(Definitions *out, const Catalog *catalog, uint32_t index) {
  const Binary *binary = catalog->binaries.items[index];
  const DebugInfo *info = &binary->debug_info;
  for (size_t i = 0; i < binary->symbols.list.count; i++) {
    const ElfSymbol *symbol = &binary->symbols.list.items[i];
    FunctionId function = symbol->is_function && symbol->is_defined ? catalog_find_symbol(catalog, symbol) : 0;
    // Any module may have had a copy of a weak function, and without entries none of them shows it.
    if (!function || symbol->is_weak || function_at(catalog, function)->has_subprogram)
      continue;
    uint32_t unit = debug_info_unit_at(info, symbol->address);
    uint32_t module = unit == NO_UNIT ? 0 : source_file_of(info->units.items[unit].dies).module;
    if (!add(out, catalog, (Definition){function, index, module, true}))
      return false;
  }
  return true;
}

static int compare_definitions(const void *left, const void *right) {
  const Definition *a = left, *b = right;
  if (a->function != b->function)
    return COMPARE(a->function, b->function);
  return a->binary != b->binary ? COMPARE(a->binary, b->binary) : COMPARE(a->module, b->module);
}

static bool index_by_name(Definitions *out, const BinaryMatch *match) {
  DefinedName *by_function = new_array(DefinedName, match->catalog.functions.count);
  if (!by_function)
    return false;
  vec_sort(&out->list, compare_definitions);
  uint32_t kept = 0;
  for (size_t i = 0; i < out->list.count; i++) {
    Definition definition = out->list.items[i];
    if (kept && compare_definitions(&out->list.items[kept - 1], &definition) == 0) {
      out->list.items[kept - 1].is_linked |= definition.is_linked;
      continue;
    }
    DefinedName *function = &by_function[definition.function];
    if (!function->count++)
      function->first = kept;
    out->list.items[kept++] = definition;
  }
  out->list.count = kept;
  for (NameId name = 1; name < out->name_limit; name++) {
    out->names[name] = by_function[match->function_of[name]];
    out->names[name].is_imported = function_at(&match->catalog, match->function_of[name])->is_imported;
  }
  free(by_function);
  return true;
}

bool definitions_build(Definitions *out, const BinaryMatch *match, size_t name_limit, Error *error) {
  const Catalog *catalog = &match->catalog;
  *out = (Definitions){.names = new_array(DefinedName, name_limit), .name_limit = name_limit};
  if (!add_units(out, catalog, error))
    return false;
  bool ok = out->names && add_inlined(out, catalog);
  for (uint32_t binary = 0; ok && binary < catalog->binaries.count; binary++)
    ok = add_symbols(out, catalog, binary);
  return (ok && index_by_name(out, match)) || fail_memory(error);
}

void definitions_free(Definitions *definitions) {
  vec_free(&definitions->list);
  free(definitions->names);
}

// Entry 0 is empty, and stands for the names that were added to the profile later.
static DefinedName name_at(const Definitions *definitions, NameId name) {
  return definitions->names[name < definitions->name_limit ? name : NO_NAME];
}

const Definition *definitions_home(const Definitions *definitions, NameId function) {
  DefinedName name = name_at(definitions, function);
  for (uint32_t i = name.first; i < name.first + name.count; i++)
    if (definitions->list.items[i].is_linked)
      return &definitions->list.items[i];
  return name.count ? &definitions->list.items[name.first] : NULL;
}

static CalleeReach reach_from(const Definitions *definitions, const Definition *root, DefinedName callee) {
  CalleeReach reach = REACH_OTHER_BINARY;
  for (uint32_t i = callee.first; i < callee.first + callee.count; i++) {
    const Definition *definition = &definitions->list.items[i];
    if (definition->binary != root->binary)
      continue;
    if (definition->module == root->module)
      return root->module ? REACH_SAME_MODULE : REACH_UNKNOWN;
    reach = REACH_OTHER_MODULE;
  }
  return reach;
}

CalleeReach definitions_reach(const Definitions *definitions, NameId root, NameId callee) {
  const Definition *home = definitions_home(definitions, root);
  DefinedName from = name_at(definitions, root), to = name_at(definitions, callee);
  if (!home || !to.count)
    return home && to.is_imported ? REACH_OTHER_BINARY : REACH_UNKNOWN;
  // Only the copies that the linker keeps will run. A function that was inlined everywhere may get one in any module.
  CalleeReach reach = reach_from(definitions, home, to);
  for (uint32_t i = from.first; i < from.first + from.count; i++) {
    const Definition *other = &definitions->list.items[i];
    if (other != home && other->is_linked == home->is_linked && reach_from(definitions, other, to) != reach)
      return REACH_SOME_MODULES;
  }
  return reach;
}
