#include "match/match.h"

static FunctionId find_function(const Functions *functions, const Name *name) {
  FunctionId id = functions_find(functions, name->guid);
  if (id || name->hashed)
    return id;
  size_t plain = plain_name_length(name->text, name->length);
  return plain < name->length ? functions_find(functions, guid_of(name->text, plain)) : NO_FUNCTION;
}

// Decoding adds functions, so this is done both before it and after.
static bool pair_names(Match *match, const Binary *binary, const Profile *profile) {
  free(match->matched);
  match->matched = new_array(MatchedFunction, binary->functions.entries.count);
  if (!match->matched)
    return false;
  for (NameId name = 1; name < names_limit(&profile->names); name++)
    if (!match->function_of[name])
      match->function_of[name] = find_function(&binary->functions, names_get(&profile->names, name));
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++)
    if (node_is_alive(node_at(profile, id)))
      match->matched[match->function_of[node_at(profile, id)->name]].is_profiled = true;
  match->matched[NO_FUNCTION].is_profiled = false;
  return true;
}

static bool decode_trees(Match *match, Binary *binary, bool all_functions, Error *error) {
  Subprograms *subprograms = &binary->subprograms;
  for (size_t i = 0; i < subprograms->list.count; i++) {
    if (!all_functions && !match->matched[subprograms->list.items[i].origin.function].is_profiled)
      continue;
    FrameId tree = subprograms_tree(subprograms, i, &binary->functions, error);
    if (!tree)
      return false;
    if (!vec_push(&match->trees, tree))
      return fail_memory(error);
  }
  return true;
}

static void survey_tree(Match *match, const Frame *frames, FrameId top) {
  for (FrameId id = top; id < frames[top].end; id++) {
    MatchedFunction *matched = &match->matched[frames[id].function];
    matched->has_several_modules |= matched->module && matched->module != frames[id].module;
    matched->module = frames[id].module;
    matched->inlined_copies += id != top;
    matched->is_present = true;
  }
}

static bool survey(Match *match, const Binary *binary) {
  bool *surveyed = new_array(bool, binary->subprograms.frames.count);
  if (!surveyed)
    return false;
  for (size_t i = 0; i < match->trees.count; i++) {
    FrameId top = match->trees.items[i];
    if (!surveyed[top])
      survey_tree(match, binary->subprograms.frames.items, top);
    surveyed[top] = true;
  }
  free(surveyed);
  for (FunctionId id = 1; id < binary->functions.entries.count; id++) {
    const Function *function = function_at(&binary->functions, id);
    match->matched[id].is_present |= function->has_symbol || function->has_descriptor || function->has_subprogram;
  }
  match->matched[NO_FUNCTION] = (MatchedFunction){0};
  return true;
}

// A descriptor's name is not known to be that of its GUID, nor to fit in a profile.
static bool is_text_of(const Function *function, uint64_t guid) {
  if (!function->text || !function->length || guid_of(function->text, function->length) != guid)
    return false;
  for (uint32_t i = 0; i < function->length; i++)
    if ((unsigned char)function->text[i] < ' ')
      return false;
  return true;
}

static bool restore_names(const Match *match, const Binary *binary, Profile *profile) {
  for (NameId id = 1, limit = (NameId)names_limit(&profile->names); id < limit; id++) {
    const Name *name = names_get(&profile->names, id);
    if (!name->hashed || !match->function_of[id])
      continue;
    const Function *function = function_at(&binary->functions, match->function_of[id]);
    if (is_text_of(function, name->guid) && !names_intern(&profile->names, function->text, function->length))
      return false;
  }
  return true;
}

bool match_build(Match *match, Binary *binary, Profile *profile, bool all_functions, Error *error) {
  *match = (Match){.function_of = new_array(FunctionId, names_limit(&profile->names))};
  if (!match->function_of || !pair_names(match, binary, profile))
    return fail_memory(error);
  if (!decode_trees(match, binary, all_functions, error))
    return false;
  return (pair_names(match, binary, profile) && survey(match, binary) && restore_names(match, binary, profile)) ||
         fail_memory(error);
}

void match_free(Match *match) {
  free(match->function_of);
  free(match->matched);
  vec_free(&match->trees);
}
