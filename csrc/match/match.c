// Matches a profile's function names with its binaries, for code sizes, facts about calls, and `verify`. Reading all of
// a large binary's DWARF is slow, so the catalog of the binaries' functions is built in steps, and after each step the
// profile's functions are flagged as wanted, so that the next step reads only their units and inline trees. If that
// leaves a profiled function without DWARF, the catalog is built again from every unit.
//
// This file also fills a profile's symbol list from a catalog, as llvm-profgen's --populate-profile-symbol-list does.
#include "match/match.h"

// Looks a name up as it is, and then without a compiler's suffixes.
static CatalogId find_function(const Catalog *catalog, const Name *name) {
  CatalogId id = catalog_find(catalog, name->guid);
  if (id || name->hashed)
    return id;
  size_t plain = span_length(source_name_of_symbol(name_span(name)));
  return plain < name->length ? catalog_find(catalog, guid_of(name->text, plain)) : NO_FUNCTION;
}

// Pairs the names that are still unpaired, and flags the profile's functions as wanted. It runs after each step of the
// catalog, since any step can add the function of a name that had none.
static void pair_names(BinaryMatch *match, const Profile *profile) {
  for (NameId name = 1; name < names_limit(&profile->names); name++)
    if (!match->function_of[name])
      match->function_of[name] = find_function(&match->catalog, names_get(&profile->names, name));
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++)
    if (node_is_alive(node_at(profile, id)))
      match_function(match, node_at(profile, id)->name)->is_wanted = true;
  // The loop flagged the placeholder entry for every name that has no function.
  catalog_function(&match->catalog, NO_FUNCTION)->is_wanted = false;
}

// Fills in each name of which the profile has only the MD5 hash. Interning the binaries' text finds that name by its
// GUID, and adds the text to it.
static bool restore_names(const BinaryMatch *match, Profile *profile) {
  for (NameId id = 1, limit = (NameId)names_limit(&profile->names); id < limit; id++) {
    const CatalogFunction *function = match_function(match, id);
    if (names_get(&profile->names, id)->hashed && catalog_function_has_valid_name(function) &&
        !names_intern(&profile->names, function->text, function->length))
      return false;
  }
  return true;
}

static bool join_paths(Binaries binaries, Text *out) {
  bool ok = true;
  for (size_t i = 0; ok && i < binaries.count; i++) {
    const char *path = binaries.items[i]->file.path;
    ok = vec_append(out, ", ", i ? strlen(", ") : 0) && vec_append(out, path, strlen(path));
  }
  return ok && vec_push(out, '\0');
}

static bool build_catalog(BinaryMatch *match, Binaries binaries, const Profile *profile, bool all_units, bool all_trees,
                          Error *error) {
  *match = (BinaryMatch){.function_of = new_array(CatalogId, names_limit(&profile->names)),
                         .name_limit = names_limit(&profile->names)};
  Catalog *catalog = &match->catalog;
  if (!match->function_of || !join_paths(binaries, &match->label) || !catalog_open(catalog, binaries))
    return fail_memory(error);
  pair_names(match, profile);
  if (!catalog_add_copies(catalog, all_units, error))
    return false;
  pair_names(match, profile);
  if (!catalog_add_trees(catalog, all_trees, error))
    return false;
  pair_names(match, profile);
  return true;
}

// Whether some profiled function may have its DWARF in a unit that was skipped. Units are chosen by symbol, so a
// function whose symbol has another name than its DWARF can be in any of them.
static bool misses_dwarf(const BinaryMatch *match, const Profile *profile) {
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const CatalogFunction *function = match_function(match, node_at(profile, id)->name);
    bool is_found = function->has_subprogram || (!function->has_symbol && function->is_present);
    if (node_is_alive(node_at(profile, id)) && !is_found)
      return true;
  }
  return false;
}

bool match_build(BinaryMatch *match, Binaries binaries, Profile *profile, bool all_functions, Error *error) {
  bool ok = build_catalog(match, binaries, profile, all_functions, all_functions, error);
  if (ok && match->catalog.lacks_units && misses_dwarf(match, profile)) {
    match_free(match);
    ok = build_catalog(match, binaries, profile, true, false, error);
  }
  return ok && (restore_names(match, profile) || fail_memory(error));
}

void match_free(BinaryMatch *match) {
  catalog_free(&match->catalog);
  vec_free(&match->label);
  free(match->function_of);
}

bool match_add_symbol_list(Profile *profile, Binaries binaries, Error *error) {
  // Probes describe every function that was compiled, which spares reading all of the DWARF.
  bool needs_dwarf = false;
  for (size_t i = 0; i < binaries.count; i++)
    needs_dwarf |= !binaries.items[i]->has_probes;
  Catalog catalog;
  bool ok = (catalog_open(&catalog, binaries) || fail_memory(error)) &&
            (!needs_dwarf || (catalog_add_copies(&catalog, true, error) && catalog_add_trees(&catalog, true, error)));
  for (CatalogId id = 1; ok && id < catalog.functions.count; id++) {
    const CatalogFunction *function = catalog_function(&catalog, id);
    bool is_defined =
        !function->is_imported || function->has_symbol || function->has_descriptor || function->has_subprogram;
    if (!is_defined || !catalog_function_has_valid_name(function))
      continue;
    NameId name = names_intern(&profile->names, function->text, function->length);
    ok = (name && vec_push(&profile->symbols, name)) || fail_memory(error);
  }
  catalog_free(&catalog);
  return ok;
}
