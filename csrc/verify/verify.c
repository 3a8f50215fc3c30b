// Drives `verify`, which finds what clang did with a profile's calls by reading the binaries that were rebuilt with it.
// A marked call is one that the profile asks clang to inline. The stages are:
//
//   1. Check that the binaries can be judged at all, and explain the functions that they lack (absences.c).
//   2. Read their inline trees and remaining calls (rebuilt.c).
//   3. Undo source edits (stale_match.c), and give a site to the calls that lost theirs (unlocated_calls.c).
//   4. Judge the marked calls (marks.c), and then the unmarked ones, here.
//   5. Look for signs that the build used the profile at all (placement.c).
#include "verify/verify.h"

#include "match/mismatch.h"
#include "profile/order.h"
#include "profile/trie.h"
#include "verify/stale_match.h"
#include "verify/unlocated_calls.h"

// Lists the profile's nodes in context order, which puts parents first, and finds the copies of each node's function in
// which that context's code runs.
static bool locate_nodes(const CallOutcomes *outcomes, LocatedNodes *out) {
  Profile *profile = outcomes->rebuilt->profile;
  out->owners = new_array(CodeOwner, profile->nodes.count);
  uint32_t *ranks = order_rank_functions(profile);
  bool ok = out->owners && ranks && order_contexts(profile, ROOT, ranks, &out->order);
  for (size_t i = 0; ok && i < out->order.count; i++) {
    NodeId id = out->order.items[i];
    const Node *node = node_at(profile, id);
    out->owners[id] =
        outcomes_enter(outcomes, out->owners[node->parent], node->site, rebuilt_function_of(outcomes->rebuilt, id));
  }
  free(ranks);
  return ok;
}

// Counts an unmarked call, and lists it if clang inlined it anyway.
static bool judge_unmarked(const CallOutcomes *outcomes, CodeOwner caller, UnmarkedCall call, Verdict *out) {
  const RebuiltCode *rebuilt = outcomes->rebuilt;
  out->unmarked++;
  out->unmarked_count = count_sum(out->unmarked_count, call.count);
  call.outcome = outcomes_of_call(outcomes, caller, call.site, rebuilt->function_of[call.callee]);
  if (call.outcome.kind != OUTCOME_INLINED)
    return true;
  call.callee_guid = names_get(&rebuilt->profile->names, call.callee)->guid;
  out->inlined_anyway_count = count_sum(out->inlined_anyway_count, call.count);
  return vec_push(&out->inlined_anyway, call);
}

// Judges the unmarked calls of the node at `position` in context order. A call appears as a call target in the node's
// body, or as a child. If it is both, it is judged once, as the child.
static bool judge_calls_of(const CallOutcomes *outcomes, const LocatedNodes *nodes, size_t position, Samples *samples,
                           Verdict *out) {
  Profile *profile = outcomes->rebuilt->profile;
  NodeId id = nodes->order.items[position];
  bool ok = node_load(profile, id, samples);
  for (size_t i = 0; ok && i < samples->count; i++) {
    const Sample *target = &samples->items[i];
    if (target->kind != SAMPLE_TARGET)
      continue;
    NodeId child = trie_find_child(profile, id, target->site, target->name);
    if (child && node_has_record(node_at(profile, child)))
      continue;
    UnmarkedCall call = {id, target->name, target->site, target->count, .order = position};
    ok = judge_unmarked(outcomes, nodes->owners[id], call, out);
  }
  for (NodeId child = node_at(profile, id)->first_child; ok && child; child = node_at(profile, child)->next_sibling) {
    const Node *node = node_at(profile, child);
    if (!node_has_record(node) || marks_is_request(node))
      continue;
    // In a nested profile, a call target counts only the calls that were not inlined, so it adds to the inlinee's entry
    // count.
    const Sample *target = samples_find(samples, node->site, SAMPLE_TARGET, node->name);
    uint64_t count =
        count_sum(outcomes->rebuilt->entries[child], target && profile->layout == LAYOUT_NESTED ? target->count : 0);
    ok = judge_unmarked(outcomes, nodes->owners[id],
                        (UnmarkedCall){id, node->name, node->site, count, .order = position}, out);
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

static bool find_inlined_anyway(const CallOutcomes *outcomes, const LocatedNodes *nodes, Verdict *out) {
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

// Whether a checksum changed though the function kept its numbers of calls and of CFG edges, which suggests another
// version of clang. A checksum's high half holds those numbers, and its low half a hash of the blocks' probe ids.
static bool is_renumbered(const Node *node, const CatalogFunction *function) {
  return match_is_stale(node, function) && node->checksum >> 32 == function->checksum >> 32;
}

// Lists the functions that were edited since they were profiled, and sums their samples and the whole profile's.
static bool list_stale_functions(const RebuiltCode *rebuilt, const NodeIds *ids, Verdict *out) {
  const Profile *profile = rebuilt->profile;
  StaleFunction *by_name = new_array(StaleFunction, names_limit(&profile->names));
  bool ok = by_name != NULL;
  for (size_t i = 0; ok && i < ids->count; i++) {
    const Node *node = node_at(profile, ids->items[i]);
    StaleFunction *function = &by_name[node->name];
    function->samples = count_sum(function->samples, body_sum(&node->body));
    function->is_renumbered |=
        is_renumbered(node, catalog_function(rebuilt->catalog, rebuilt->function_of[node->name]));
  }
  for (NameId name = 1; ok && name < names_limit(&profile->names); name++) {
    StaleFunction sums = by_name[name];
    out->samples = count_sum(out->samples, sums.samples);
    if (!rebuilt->is_stale[name])
      continue;
    out->stale_samples = count_sum(out->stale_samples, sums.samples);
    ok = vec_push(&out->stale,
                  (StaleFunction){name, names_get(&profile->names, name)->guid, sums.samples, sums.is_renumbered});
  }
  vec_sort(&out->stale, compare_stale);
  free(by_name);
  return ok;
}

static bool judge(RebuiltCode *rebuilt, CallOutcomes *outcomes, Verdict *out) {
  LocatedNodes nodes = {0};
  out->inlines_nothing = !rebuilt->has_inlinees;
  bool ok = stale_match_run(rebuilt) && unlocated_calls_assign(rebuilt) && outcomes_gather(outcomes, rebuilt) &&
            locate_nodes(outcomes, &nodes) && marks_judge(outcomes, &nodes, out->absences.is_elsewhere, &out->marks) &&
            find_inlined_anyway(outcomes, &nodes, out) && list_stale_functions(rebuilt, &nodes.order, out);
  vec_free(&nodes.order);
  free(nodes.owners);
  return ok;
}

// Whether the DWARF gives some function's first line, without which no line offset can be computed.
static bool has_first_lines(const Catalog *catalog, uint32_t binary) {
  for (size_t i = 0; i < catalog->copies.count; i++)
    if (catalog->copies.items[i].binary == binary && catalog->copies.items[i].subprogram->origin->first_line)
      return true;
  return false;
}

// Fails if a binary lacks the probes or the DWARF that show inlining, since every mark would then look refused.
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

static bool holds_profiled_function(const RebuiltCode *rebuilt, uint32_t binary) {
  for (CatalogId id = 1; id < rebuilt->catalog->functions.count; id++)
    if (catalog_function(rebuilt->catalog, id)->is_wanted && rebuilt->functions[id].binary == binary + 1)
      return true;
  return false;
}

// Checks the binaries that hold profiled functions, or the first if none does. A library that the profile says nothing
// about may have been built in any way.
static bool check_binaries(const RebuiltCode *rebuilt, Error *error) {
  const Catalog *catalog = rebuilt->catalog;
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

bool verify_profile(Binaries binaries, Profile *profile, BuildReading *reading, Verdict *out, Error *error) {
  *out = (Verdict){.placements = new_array(CodePlacement, binaries.count)};
  if (!out->placements)
    return fail_memory(error);
  BinaryMatch *match = &reading->match;
  RebuiltCode *rebuilt = &reading->rebuilt;
  bool ok = match_build(match, binaries, profile, true, error) && rebuilt_open(rebuilt, match, profile, error) &&
            check_binaries(rebuilt, error) && (absences_explain(rebuilt, &out->absences) || fail_memory(error));
  // A binary that lacks most of the profile's functions is taken for another program, unless their absence has a
  // reason.
  ok = ok && (mismatch_check(match, profile, error) || (out->absences.are_explained && !error->out_of_memory));
  return ok && rebuilt_read(rebuilt, error) && (judge(rebuilt, &reading->outcomes, out) || fail_memory(error)) &&
         placement_inspect(rebuilt, out->placements, error);
}

void build_reading_free(BuildReading *reading) {
  outcomes_free(&reading->outcomes);
  rebuilt_free(&reading->rebuilt);
  match_free(&reading->match);
  *reading = (BuildReading){0};
}

void verdict_free(Verdict *verdict) {
  vec_free(&verdict->marks.refused);
  vec_free(&verdict->marks.roots);
  free(verdict->marks.by_binary);
  vec_free(&verdict->inlined_anyway);
  vec_free(&verdict->stale);
  free(verdict->absences.is_elsewhere);
  free(verdict->placements);
  *verdict = (Verdict){0};
}
