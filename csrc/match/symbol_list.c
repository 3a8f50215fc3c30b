#include "match/symbol_list.h"

#include "match/catalog.h"

static bool is_defined(const Function *function) {
  return !function->is_imported || function->has_symbol || function->has_descriptor || function->has_subprogram;
}

bool match_add_symbol_list(Profile *profile, Binaries binaries, Error *error) {
  // Probes describe every function that was compiled, which spares reading all of the DWARF.
  bool needs_dwarf = false;
  for (size_t i = 0; i < binaries.count; i++)
    needs_dwarf |= !binaries.items[i]->has_probes;
  Catalog catalog;
  bool ok = (catalog_open(&catalog, binaries) || fail_memory(error)) &&
            (!needs_dwarf || (catalog_add_copies(&catalog, true, error) && catalog_add_trees(&catalog, true, error)));
  for (FunctionId id = 1; ok && id < catalog.functions.count; id++) {
    const Function *function = function_at(&catalog, id);
    if (!is_defined(function) || !function_has_sound_name(function))
      continue;
    NameId name = names_intern(&profile->names, function->text, function->length);
    ok = (name && vec_push(&profile->symbols, name)) || fail_memory(error);
  }
  catalog_free(&catalog);
  return ok;
}
