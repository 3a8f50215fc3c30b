#include "match/match.h"

static FunctionId find_function(const Catalog *catalog, const Name *name) {
  FunctionId id = catalog_find(catalog, name->guid);
  if (id || name->hashed)
    return id;
  size_t plain = span_length(source_name_of_symbol(name_span(name)));
  return plain < name->length ? catalog_find(catalog, guid_of(name->text, plain)) : NO_FUNCTION;
}

// Each step of the catalog can bring the function of a name that had none.
static void pair_names(BinaryMatch *match, const Profile *profile) {
  for (NameId name = 1; name < names_limit(&profile->names); name++)
    if (!match->function_of[name])
      match->function_of[name] = find_function(&match->catalog, names_get(&profile->names, name));
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++)
    if (node_is_alive(node_at(profile, id)))
      function_at(&match->catalog, match->function_of[node_at(profile, id)->name])->is_wanted = true;
  function_at(&match->catalog, NO_FUNCTION)->is_wanted = false;
}

static void survey_tree(BinaryMatch *match, const Frame *frames, FrameId top) {
  for (FrameId id = top; id < frames[top].end; id++) {
    MatchedFunction *matched = &match->matched[frames[id].function];
    matched->has_several_modules |= matched->module && matched->module != frames[id].module;
    matched->module = frames[id].module;
    matched->inlined_copies += id != top;
    matched->is_present = true;
  }
}

static bool survey(BinaryMatch *match) {
  const Catalog *catalog = &match->catalog;
  match->matched = new_array(MatchedFunction, catalog->functions.count);
  bool *surveyed = new_array(bool, catalog->dwarf_frames.count);
  bool ok = match->matched && surveyed;
  for (size_t i = 0; ok && i < catalog->trees.count; i++) {
    FrameId top = catalog->trees.items[i];
    if (!surveyed[top])
      survey_tree(match, catalog->dwarf_frames.items, top);
    surveyed[top] = true;
  }
  free(surveyed);
  if (!ok)
    return false;
  for (FunctionId id = 1; id < catalog->functions.count; id++) {
    const Function *function = function_at(catalog, id);
    match->matched[id].is_present |= function->has_symbol || function->has_descriptor || function->has_subprogram;
  }
  match->matched[NO_FUNCTION] = (MatchedFunction){0};
  return true;
}

static bool restore_names(const BinaryMatch *match, Profile *profile) {
  for (NameId id = 1, limit = (NameId)names_limit(&profile->names); id < limit; id++) {
    const Name *name = names_get(&profile->names, id);
    if (!name->hashed || !match->function_of[id])
      continue;
    const Function *function = function_at(&match->catalog, match->function_of[id]);
    if (function_has_sound_name(function) && !names_intern(&profile->names, function->text, function->length))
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

static bool take_steps(BinaryMatch *match, Binaries binaries, const Profile *profile, bool all_units, bool all_trees,
                       Error *error) {
  *match = (BinaryMatch){.function_of = new_array(FunctionId, names_limit(&profile->names))};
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
  return survey(match) || fail_memory(error);
}

// A function whose symbol has another name than its DWARF can be in any unit.
static bool misses_dwarf(const BinaryMatch *match, const Profile *profile) {
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    FunctionId paired = match->function_of[node_at(profile, id)->name];
    const Function *function = function_at(&match->catalog, paired);
    bool is_found = function->has_subprogram || (!function->has_symbol && match->matched[paired].is_present);
    if (node_is_alive(node_at(profile, id)) && !is_found)
      return true;
  }
  return false;
}

bool match_build(BinaryMatch *match, Binaries binaries, Profile *profile, bool all_functions, Error *error) {
  bool ok = take_steps(match, binaries, profile, all_functions, all_functions, error);
  if (ok && match->catalog.lacks_units && misses_dwarf(match, profile)) {
    match_free(match);
    ok = take_steps(match, binaries, profile, true, false, error);
  }
  return ok && (restore_names(match, profile) || fail_memory(error));
}

void match_free(BinaryMatch *match) {
  catalog_free(&match->catalog);
  vec_free(&match->label);
  free(match->function_of);
  free(match->matched);
}
