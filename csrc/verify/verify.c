#include "verify/verify.h"

#include "profile/order.h"
#include "profile/trie.h"
#include "transform/layout.h"
#include "verify/stale_match.h"
#include "verify/unlocated_calls.h"

static bool place_nodes(const Outcomes *outcomes, PlacedNodes *out) {
  Profile *profile = outcomes->rebuilt->profile;
  out->entries = entry_count_all(profile);
  out->homes = new_array(Home, profile->nodes.count);
  uint32_t *ranks = order_rank_functions(profile);
  bool ok = out->entries && out->homes && ranks && order_contexts(profile, ROOT, ranks, &out->order);
  for (size_t i = 0; ok && i < out->order.count; i++) {
    NodeId id = out->order.items[i];
    const Node *node = node_at(profile, id);
    out->homes[id] =
        outcomes_enter(outcomes, out->homes[node->parent], node->site, rebuilt_function_of(outcomes->rebuilt, id));
  }
  free(ranks);
  return ok;
}

static bool judge_unmarked(const Outcomes *outcomes, Home caller, UnmarkedCall call, Verdict *out) {
  const Rebuilt *rebuilt = outcomes->rebuilt;
  out->unmarked++;
  out->unmarked_count = count_sum(out->unmarked_count, call.count);
  call.outcome = outcomes_of_call(outcomes, caller, call.site, rebuilt->match->function_of[call.callee]);
  if (call.outcome.kind != OUTCOME_INLINED)
    return true;
  call.callee_guid = names_get(&rebuilt->profile->names, call.callee)->guid;
  out->inlined_anyway_count = count_sum(out->inlined_anyway_count, call.count);
  return vec_push(&out->inlined_anyway, call);
}

// A call is a target in the caller's body or a child. If it is both, it is judged once, as the child.
static bool judge_calls_of(const Outcomes *outcomes, const PlacedNodes *nodes, size_t place, Samples *samples,
                           Verdict *out) {
  Profile *profile = outcomes->rebuilt->profile;
  NodeId id = nodes->order.items[place];
  bool ok = node_load(profile, id, samples);
  for (size_t i = 0; ok && i < samples->count; i++) {
    const Sample *target = &samples->items[i];
    if (target->kind != SAMPLE_TARGET)
      continue;
    NodeId child = trie_find_child(profile, id, target->site, target->name);
    UnmarkedCall call = {id, target->name, target->site, target->count, .order = place};
    ok = (child && node_has_record(node_at(profile, child))) || judge_unmarked(outcomes, nodes->homes[id], call, out);
  }
  for (NodeId child = node_at(profile, id)->first_child; ok && child; child = node_at(profile, child)->next_sibling) {
    const Node *node = node_at(profile, child);
    if (!node_has_record(node) || node_is_marked_call(node))
      continue;
    // A nested profile counts as a target the calls that did not go to the inlinee.
    const Sample *target = samples_find(samples, node->site, SAMPLE_TARGET, node->name);
    uint64_t count = count_sum(nodes->entries[child], target && profile->layout == LAYOUT_NESTED ? target->count : 0);
    ok = judge_unmarked(outcomes, nodes->homes[id], (UnmarkedCall){id, node->name, node->site, count, .order = place},
                        out);
  }
  return ok;
}

static int compare_unmarked(const void *left, const void *right) {
  const UnmarkedCall *a = left, *b = right;
  if (a->count != b->count)
    return COMPARE(b->count, a->count);
  if (a->order != b->order)
    return COMPARE(a->order, b->order);
  return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->callee_guid, b->callee_guid);
}

static bool find_inlined_anyway(const Outcomes *outcomes, const PlacedNodes *nodes, Verdict *out) {
  Samples samples = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < nodes->order.count; i++)
    ok = judge_calls_of(outcomes, nodes, i, &samples, out);
  vec_sort(&out->inlined_anyway, compare_unmarked);
  vec_free(&samples);
  return ok;
}

static int compare_stale(const void *left, const void *right) {
  const StaleFunction *a = left, *b = right;
  return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->guid, b->guid);
}

// A checksum's high half holds the numbers of calls and of edges, and its low half a hash of the blocks' probe ids.
static bool keeps_shape(const Node *node, const Function *function) {
  return node_is_stale(node, function) && node->checksum >> 32 == function->checksum >> 32;
}

static bool weigh_stale(const Rebuilt *rebuilt, const NodeIds *ids, Verdict *out) {
  const Profile *profile = rebuilt->profile;
  uint64_t *sums = new_array(uint64_t, names_limit(&profile->names));
  bool *is_renumbered = new_array(bool, names_limit(&profile->names));
  bool ok = sums && is_renumbered;
  for (size_t i = 0; ok && i < ids->count; i++) {
    const Node *node = node_at(profile, ids->items[i]);
    sums[node->name] = count_sum(sums[node->name], body_sum(&node->body));
    is_renumbered[node->name] |=
        keeps_shape(node, function_at(&rebuilt->match->catalog, rebuilt->match->function_of[node->name]));
  }
  for (NameId name = 1; ok && name < names_limit(&profile->names); name++) {
    out->samples = count_sum(out->samples, sums[name]);
    if (!rebuilt->is_stale[name])
      continue;
    out->stale_samples = count_sum(out->stale_samples, sums[name]);
    ok = vec_push(&out->stale,
                  (StaleFunction){name, names_get(&profile->names, name)->guid, sums[name], is_renumbered[name]});
  }
  vec_sort(&out->stale, compare_stale);
  free(is_renumbered);
  free(sums);
  return ok;
}

static bool answer_questions(const Outcomes *outcomes, const Profile *questions, Verdict *out) {
  const Rebuilt *rebuilt = outcomes->rebuilt;
  Home *homes = new_array(Home, questions->nodes.count);
  out->answers = new_array(CallOutcome, questions->nodes.count);
  bool ok = homes && out->answers;
  for (NodeId id = trie_next(questions, ROOT, ROOT); ok && id; id = trie_next(questions, id, ROOT)) {
    const Node *node = node_at(questions, id);
    uint64_t guid = node_name(questions, id)->guid;
    NameId name = names_find_guid(&rebuilt->profile->names, guid);
    FunctionId function = name ? rebuilt->match->function_of[name] : catalog_find(&rebuilt->match->catalog, guid);
    out->answers[id] = outcomes_of_call(outcomes, homes[node->parent], node->site, function);
    homes[id] = outcomes_enter(outcomes, homes[node->parent], node->site, function);
  }
  free(homes);
  return ok;
}

static bool inlines_nothing(const Rebuilt *rebuilt) {
  for (StackId id = 1; id < rebuilt->stacks.count; id++)
    if (rebuilt->stacks.items[id].parent)
      return false;
  return true;
}

static bool judge(Rebuilt *rebuilt, const ProfiledCalls *profiled, const Profile *questions, Verdict *out) {
  Outcomes outcomes = {0};
  PlacedNodes nodes = {0};
  out->inlines_nothing = inlines_nothing(rebuilt);
  bool ok = edits_follow(rebuilt, profiled) && strays_place(rebuilt, profiled) && outcomes_gather(&outcomes, rebuilt) &&
            place_nodes(&outcomes, &nodes) && marks_judge(&outcomes, &nodes, out->absences.is_elsewhere, &out->marks) &&
            find_inlined_anyway(&outcomes, &nodes, out) && weigh_stale(rebuilt, &nodes.order, out) &&
            (!questions || answer_questions(&outcomes, questions, out));
  vec_free(&nodes.order);
  free(nodes.entries);
  free(nodes.homes);
  outcomes_free(&outcomes);
  return ok;
}

static bool has_first_lines(const Catalog *catalog, uint32_t binary) {
  for (size_t i = 0; i < catalog->copies.count; i++)
    if (catalog->copies.items[i].binary == binary && catalog->copies.items[i].subprogram->origin->first_line)
      return true;
  return false;
}

// Without these checks, every mark would look refused.
static bool check_evidence(const Catalog *catalog, uint32_t index, const Profile *profile, Error *error) {
  const Binary *binary = catalog->binaries.items[index];
  const char *path = binary->file.path;
  if (profile->probe_based)
    return binary->has_probes ||
           fail(error, "%s: the profile has probes and the binary has none; build it with -fpseudo-probe-for-profiling",
                path);
  return has_first_lines(catalog, index) ||
         fail(error,
              "%s: the binary lacks the DWARF that shows what was inlined; build it with -g, or with "
              "-gline-tables-only -fdebug-info-for-profiling, and keep its debug files",
              path);
}

static bool holds_profiled_function(const Rebuilt *rebuilt, uint32_t binary) {
  const Catalog *catalog = &rebuilt->match->catalog;
  for (FunctionId id = 1; id < catalog->functions.count; id++)
    if (function_at(catalog, id)->is_wanted && rebuilt->uses[id].binary == binary + 1)
      return true;
  return false;
}

// A library that the profile says nothing about may have been built in any way.
static bool check_binaries(const Rebuilt *rebuilt, Error *error) {
  const Catalog *catalog = &rebuilt->match->catalog;
  bool is_any_checked = false;
  for (uint32_t i = 0; i < catalog->binaries.count; i++) {
    if (!holds_profiled_function(rebuilt, i))
      continue;
    is_any_checked = true;
    if (!check_evidence(catalog, i, rebuilt->profile, error))
      return false;
  }
  return is_any_checked || check_evidence(catalog, 0, rebuilt->profile, error);
}

// A binary that lacks most of the profile's functions is taken for another program, unless their absence has a reason.
static bool check_program(const Rebuilt *rebuilt, const Absences *absences, Error *error) {
  return mismatch_check(rebuilt->match, rebuilt->profile, error) || (absences->are_explained && !error->out_of_memory);
}

bool verify_profile(Binaries binaries, Profile *profile, const Profile *questions, Verdict *out, Error *error) {
  *out = (Verdict){.placements = new_array(CodePlacement, binaries.count)};
  if (!out->placements)
    return fail_memory(error);
  BinaryMatch match;
  Rebuilt rebuilt = {0};
  ProfiledCalls profiled = {0};
  bool ok = match_build(&match, binaries, profile, true, error) && rebuilt_open(&rebuilt, &match, profile, error) &&
            check_binaries(&rebuilt, error) &&
            ((profiled_calls_list(&profiled, &rebuilt.paths) &&
              absences_explain(&match, profile, &profiled, &out->absences)) ||
             fail_memory(error)) &&
            check_program(&rebuilt, &out->absences, error) && rebuilt_read(&rebuilt, error) &&
            (judge(&rebuilt, &profiled, questions, out) || fail_memory(error)) &&
            placements_survey(&rebuilt, out->placements, error);
  profiled_calls_free(&profiled);
  rebuilt_free(&rebuilt);
  match_free(&match);
  return ok;
}

void verdict_free(Verdict *verdict) {
  marks_free(&verdict->marks);
  vec_free(&verdict->inlined_anyway);
  vec_free(&verdict->stale);
  absences_free(&verdict->absences);
  free(verdict->placements);
  verdict->placements = NULL;
  free(verdict->answers);
  verdict->answers = NULL;
}
