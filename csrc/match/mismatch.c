// Distinguishes the wrong binary from one that has changed a little since it was profiled, since sizes from another
// program would be silently wrong. Each profiled function is found in the binary, absent, or hidden (see below). A
// binary from which most functions and most samples are absent is another program, which is an error. So is one that
// shares only `main` with the profile. Lesser differences and stale checksums become notes.
//
// Code with neither DWARF nor probes is opaque: nothing shows what was inlined into it. A function that the binary
// seems to lack is hidden, and does not count against the binary, if the profile shows that such code reaches it (the
// exact rule is below), since it may be inlined there.
#include "match/mismatch.h"

#include <inttypes.h>

// With fewer absent functions than this, their share alone does not make a binary the wrong one.
enum { MIN_ABSENT_FUNCTIONS = 10 };
// Only the hottest stale functions get a note each, and a note quotes only so much of a name.
enum { MAX_STALE_NOTES = 10, MAX_QUOTED_BYTES = 400 };

// The sums over the nodes of one function, or over several functions.
typedef struct {
  const Name *name;                // For several functions, the name of the hottest.
  const CatalogFunction *function; // The pointer is NULL if the binary lacks the function.
  uint64_t samples;
  uint64_t stale_checksum; // For one stale function, the largest of its outdated checksums in the profile.
  size_t functions;
  bool is_hidden;
} FunctionGroup;

typedef struct {
  FunctionGroup found, absent, hidden;
  VEC(FunctionGroup) stale; // One group for each stale function, hottest first.
} MismatchFindings;

// A call in the profile to a function that the binary lacks.
typedef struct {
  uint64_t caller; // A NameId, widened for vec_count_up_to.
  NameId callee;
  bool is_real; // The profiled build made a real call: the callee was entered, and is a call target of the caller.
} AbsentCall;

// The state of the search for hidden functions.
typedef struct {
  const BinaryMatch *match;
  const Profile *profile;
  VEC(AbsentCall) calls; // Sorted by caller.
  bool *is_entered;      // By NameId: some record of the function has head samples.
  NodeId *named_by;      // By NameId: the latest node that lists the function as a call target.
  bool is_flat;          // No record has a caller. Flattening makes former inlinees look as if they were called.
} InlineeSearch;

static bool is_absent(const BinaryMatch *match, NameId name) { return !match_function(match, name)->is_present; }

static bool is_opaque(const BinaryMatch *match, NameId name) {
  const CatalogFunction *function = match_function(match, name);
  return function->has_symbol && !function->has_subprogram && !function->has_descriptor;
}

// Whether the profiled build entered this node's function by a call, and did not have it inlined.
static bool was_entered(const Node *node) { return node->head && !(node->attributes & ATTRIBUTE_WAS_INLINED); }

// Lists a node's calls to absent functions: first its call targets, and then its child contexts.
static bool add_calls_of(InlineeSearch *search, NodeId id) {
  const Node *node = node_at(search->profile, id);
  Sample sample;
  for (BodyCursor cursor = body_cursor(&node->body); body_next(&cursor, &sample);) {
    if (sample.kind != SAMPLE_TARGET || !is_absent(search->match, sample.name))
      continue;
    search->named_by[sample.name] = id;
    if (!vec_push(&search->calls, (AbsentCall){node->name, sample.name, search->is_entered[sample.name]}))
      return false;
  }
  for (NodeId next = node->first_child; next; next = node_at(search->profile, next)->next_sibling) {
    const Node *child = node_at(search->profile, next);
    bool is_real = was_entered(child) && search->named_by[child->name] == id;
    if (is_absent(search->match, child->name) &&
        !vec_push(&search->calls, (AbsentCall){node->name, child->name, is_real}))
      return false;
  }
  return true;
}

static int compare_callers(const void *left, const void *right) {
  return COMPARE(((const AbsentCall *)left)->caller, ((const AbsentCall *)right)->caller);
}

// Lists the calls from opaque or absent functions to absent ones.
static bool list_calls(InlineeSearch *search) {
  const Profile *profile = search->profile;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (node_is_alive(node)) {
      search->is_entered[node->name] |= was_entered(node);
      search->is_flat &= node->parent == ROOT;
    }
  }
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (node_is_alive(node) && (is_opaque(search->match, node->name) || is_absent(search->match, node->name)) &&
        !add_calls_of(search, id))
      return false;
  }
  vec_sort(&search->calls, compare_callers);
  return true;
}

// Flags as hidden the absent functions that opaque code reaches. A callee that the profiled build had inlined always
// qualifies. One that it really called qualifies only if the direct caller is opaque and is not `main`: every program
// has a `main`, and much unrelated code may lie below any function that two programs share. A flat profile cannot tell
// inlinees from real calls, so there the callees of hidden functions all qualify too. `queue` has room for every name.
static void propagate_hidden(const InlineeSearch *search, NameId *queue, FunctionGroup *by_name) {
  const Names *names = &search->profile->names;
  size_t count = 0;
  for (NameId name = 1; name < names_limit(names); name++)
    if (is_opaque(search->match, name))
      queue[count++] = name;
  uint64_t main_guid = guid_of("main", strlen("main"));
  while (count) {
    NameId caller = queue[--count];
    bool hides_real_calls = by_name[caller].is_hidden ? search->is_flat : names_get(names, caller)->guid != main_guid;
    for (size_t i = vec_count_up_to(&search->calls, caller, caller - 1);
         i < search->calls.count && search->calls.items[i].caller == caller; i++) {
      const AbsentCall *call = &search->calls.items[i];
      if (!by_name[call->callee].is_hidden && (!call->is_real || hides_real_calls)) {
        by_name[call->callee].is_hidden = true;
        queue[count++] = call->callee;
      }
    }
  }
}

// Sets `is_hidden` in `by_name`, which is indexed by NameId.
static bool find_hidden_inlinees(const BinaryMatch *match, const Profile *profile, FunctionGroup *by_name) {
  size_t limit = names_limit(&profile->names);
  InlineeSearch search = {match, profile, .is_entered = new_array(bool, limit), .named_by = new_array(NodeId, limit),
                          .is_flat = true};
  NameId *queue = new_array(NameId, limit);
  bool ok = search.is_entered && search.named_by && queue && list_calls(&search);
  if (ok)
    propagate_hidden(&search, queue, by_name);
  vec_free(&search.calls);
  free(search.is_entered);
  free(search.named_by);
  free(queue);
  return ok;
}

static int compare_groups(const void *left, const void *right) {
  const FunctionGroup *a = left, *b = right;
  return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->name->guid, b->name->guid);
}

static void group_add(FunctionGroup *sum, const FunctionGroup *part) {
  if (!sum->functions++) {
    sum->name = part->name;
    sum->function = part->function;
  }
  sum->samples = count_sum(sum->samples, part->samples);
}

// Sums each function's nodes into `all`, and its stale nodes into `stale`. Both are indexed by NameId.
static void sum_nodes(const BinaryMatch *match, const Profile *profile, FunctionGroup *all, FunctionGroup *stale) {
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (!node_is_alive(node))
      continue;
    const CatalogFunction *function = match_function(match, node->name);
    FunctionGroup part = {node_name(profile, id), function->is_present ? function : NULL,
                          .samples = body_sum(&node->body)};
    group_add(&all[node->name], &part);
    if (part.function && match_is_stale(node, part.function)) {
      group_add(&stale[node->name], &part);
      stale[node->name].stale_checksum = count_max(stale[node->name].stale_checksum, node->checksum);
    }
  }
}

// Moves the groups that are not empty to the front, hottest first, and returns their number.
static size_t rank_groups(FunctionGroup *groups, size_t limit) {
  size_t count = 0;
  for (size_t i = 0; i < limit; i++)
    if (groups[i].functions)
      groups[count++] = groups[i];
  qsort(groups, count, sizeof *groups, compare_groups);
  return count;
}

// Sorts the profile's functions into found, absent and hidden, and lists the stale ones.
static bool gather(MismatchFindings *findings, const BinaryMatch *match, const Profile *profile) {
  size_t limit = names_limit(&profile->names);
  FunctionGroup *all = new_array(FunctionGroup, limit);
  findings->stale.items = new_array(FunctionGroup, limit);
  bool ok = all && findings->stale.items && find_hidden_inlinees(match, profile, all);
  if (ok) {
    sum_nodes(match, profile, all, findings->stale.items);
    for (size_t i = 0, count = rank_groups(all, limit); i < count; i++) {
      FunctionGroup *missing = all[i].is_hidden ? &findings->hidden : &findings->absent;
      group_add(all[i].function ? &findings->found : missing, &all[i]);
    }
    findings->stale.count = rank_groups(findings->stale.items, limit);
  }
  free(all);
  return ok;
}

// Whether `main` is the only function found, and the binary's probes or DWARF show that it is another program's `main`.
static bool shares_only_main(const MismatchFindings *findings, const Binary *binary) {
  if (findings->found.functions != 1 || strcmp(findings->found.name->text, "main") != 0)
    return false;
  // A binary with only symbols proves nothing, since the other functions may all have been inlined into `main`.
  return binary->has_probes ? findings->stale.count != 0 : findings->found.function->has_subprogram;
}

static const char *advice_for(Binaries binaries) {
  const char *advice = "is it the one that was profiled?";
  for (size_t i = 0; i < binaries.count; i++) {
    const Binary *binary = binaries.items[i];
    if (binary->has_probes || (binary->has_dwarf && !binary->debug_info.missing_units))
      continue;
    if (binary->symbols.is_stripped)
      return "it is stripped, so give its debug file too";
    advice = "is it the one that was profiled? If so, give its DWARF too, which shows the functions that were inlined";
  }
  return advice;
}

static bool check_same_program(const MismatchFindings *findings, const BinaryMatch *match, Error *error) {
  const FunctionGroup *found = &findings->found;
  const FunctionGroup *absent = &findings->absent;
  const char *path = match->label.items;
  size_t count = found->functions + absent->functions + findings->hidden.functions;
  if (!absent->functions)
    return true;
  const char *advice = advice_for(match->catalog.binaries);
  if (!found->functions && count == 1)
    return fail(error, "%s: the profile's only function is not in the binary; %s", path, advice);
  if (!found->functions)
    return fail(error, "%s: none of the profile's %zu functions is in the binary; %s", path, count, advice);
  // Two programs can share much library code, but seldom most of their functions or of their samples.
  bool is_mostly_absent = absent->functions >= MIN_ABSENT_FUNCTIONS && absent->functions > found->functions &&
                          absent->samples > found->samples;
  if (is_mostly_absent || shares_only_main(findings, match->catalog.binaries.items[0]))
    return fail(error, "%s: only %zu of the profile's %zu functions %s in the binary; %s", path, found->functions,
                count, found->functions == 1 ? "is" : "are", advice);
  return true;
}

static bool note_group(Notes *notes, const char *path, const FunctionGroup *group, const char *finding) {
  return !group->functions ||
         notes_add(notes,
                   "warning: %s: %s %zu of the profile's functions, with %" PRIu64 " samples; the hottest is %.*s",
                   path, finding, group->functions, group->samples, MAX_QUOTED_BYTES, group->name->text);
}

static bool note_stale(const MismatchFindings *findings, const char *path, Notes *notes) {
  FunctionGroup rest = {0};
  for (size_t i = 0; i < findings->stale.count; i++) {
    const FunctionGroup *stale = &findings->stale.items[i];
    if (i >= MAX_STALE_NOTES)
      group_add(&rest, stale);
    else if (!notes_add(notes,
                        "warning: %s: the profile of %.*s is stale, with %" PRIu64
                        " samples at stake: its checksum is %" PRIu64 ", and the binary's is %" PRIu64,
                        path, MAX_QUOTED_BYTES, stale->name->text, stale->samples, stale->stale_checksum,
                        stale->function->checksum))
      return false;
  }
  return note_group(notes, path, &rest, "the checksum is also stale in");
}

// Warns of the copies of profiled functions that have code but no probe record, since a .pseudo_probe section that is
// cut between two records looks whole. Copies that the linker merged by identical code folding do not count, as they
// lose their records anyway.
static bool note_missing_records(const BinaryMatch *match, Notes *notes) {
  const Catalog *catalog = &match->catalog;
  size_t count = 0;
  for (size_t i = 0; i < catalog->copies.count; i++) {
    const OutOfLineCopy *copy = &catalog->copies.items[i];
    const CatalogFunction *function = catalog_function(catalog, copy->function);
    count += function->is_wanted && function->has_descriptor && !function->probe_tree && !copy->is_folded &&
             catalog->binaries.items[copy->binary]->has_probes;
  }
  return !count || notes_add(notes,
                             "warning: %s: section .pseudo_probe has no record of %zu of the profile's functions; it "
                             "may be cut short",
                             match->label.items, count);
}

static bool note_findings(const MismatchFindings *findings, const BinaryMatch *match, Profile *profile) {
  Notes *notes = &profile->account.notes;
  const char *path = match->label.items;
  for (size_t i = 0; i < match->catalog.binaries.count; i++)
    if (!notes_copy(notes, &match->catalog.binaries.items[i]->notes))
      return false;
  const FunctionGroup *hidden = &findings->hidden;
  if (hidden->functions && !notes_add(notes,
                                      "%s has no symbol for %zu of the profile's functions, with %" PRIu64
                                      " samples, which may be inlined into code that has no DWARF; the hottest is %.*s",
                                      path, hidden->functions, hidden->samples, MAX_QUOTED_BYTES, hidden->name->text))
    return false;
  return note_group(notes, path, &findings->absent, "the binary has no trace of") &&
         note_missing_records(match, notes) && note_stale(findings, path, notes);
}

// Detects the usual case, in which every function is found and none is stale, so that no samples need adding up.
static bool all_nodes_match(const BinaryMatch *match, const Profile *profile) {
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    const CatalogFunction *function = match_function(match, node->name);
    if (node_is_alive(node) && (!function->is_present || match_is_stale(node, function)))
      return false;
  }
  return true;
}

bool mismatch_check(const BinaryMatch *match, Profile *profile, Error *error) {
  MismatchFindings findings = {0};
  bool ok = (all_nodes_match(match, profile) || gather(&findings, match, profile) || fail_memory(error)) &&
            check_same_program(&findings, match, error) &&
            (note_findings(&findings, match, profile) || fail_memory(error));
  vec_free(&findings.stale);
  return ok;
}
