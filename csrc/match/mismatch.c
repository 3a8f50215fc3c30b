// Tells the wrong binary from one that has changed a little, and says what has changed.
#include <inttypes.h>

#include "match/opaque_inlinees.h"

enum { FEWEST_STRANGERS = 10, MAX_STALE_NOTES = 10, MAX_QUOTED_BYTES = 400 };

// The nodes of one name, or of several, summed.
typedef struct {
  const Name *name; // Of several: the hottest.
  const Function *function;
  uint64_t samples, stale_checksum;
  size_t functions;
  bool may_be_inlined;
} Tally;

typedef struct {
  Tally found, absent;
  Tally unseen; // Not found, but perhaps inlined where nothing would show it.
  VEC(Tally) stale;
} Findings;

static int compare_tallies(const void *left, const void *right) {
  const Tally *a = left;
  const Tally *b = right;
  return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->name->guid, b->name->guid);
}

static void tally_add(Tally *sum, const Tally *part) {
  if (!sum->functions++) {
    sum->name = part->name;
    sum->function = part->function;
  }
  sum->samples = count_sum(sum->samples, part->samples);
}

// Fills `all` and `stale`, both by NameId.
static void tally_nodes(const BinaryMatch *match, const Profile *profile, Tally *all, Tally *stale) {
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (!node_is_alive(node))
      continue;
    FunctionId function = match->function_of[node->name];
    Tally part = {.name = node_name(profile, id), .samples = body_sum(&node->body)};
    part.function = match->matched[function].is_present ? function_at(&match->catalog, function) : NULL;
    tally_add(&all[node->name], &part);
    if (part.function && node_is_stale(node, part.function)) {
      tally_add(&stale[node->name], &part);
      stale[node->name].stale_checksum = count_max(stale[node->name].stale_checksum, node->checksum);
    }
  }
}

// Moves the used tallies to the front, hottest first, and returns their number.
static size_t rank_tallies(Tally *tallies, size_t limit) {
  size_t count = 0;
  for (size_t i = 0; i < limit; i++)
    if (tallies[i].functions)
      tallies[count++] = tallies[i];
  qsort(tallies, count, sizeof *tallies, compare_tallies);
  return count;
}

static bool gather(Findings *findings, const BinaryMatch *match, const Profile *profile) {
  size_t limit = names_limit(&profile->names);
  Tally *all = new_array(Tally, limit);
  findings->stale.items = new_array(Tally, limit);
  bool *is_unseen = find_unseen_inlinees(match, profile);
  bool ok = all && findings->stale.items && is_unseen;
  if (ok) {
    tally_nodes(match, profile, all, findings->stale.items);
    for (size_t name = 0; name < limit; name++)
      all[name].may_be_inlined = is_unseen[name];
    for (size_t i = 0, count = rank_tallies(all, limit); i < count; i++) {
      Tally *missing = all[i].may_be_inlined ? &findings->unseen : &findings->absent;
      tally_add(all[i].function ? &findings->found : missing, &all[i]);
    }
    findings->stale.count = rank_tallies(findings->stale.items, limit);
  }
  free(is_unseen);
  free(all);
  return ok;
}

static bool shares_only_main(const Findings *findings, const Binary *binary) {
  if (findings->found.functions != 1 || strcmp(findings->found.name->text, "main") != 0)
    return false;
  // With symbols alone, the other functions may all have been inlined into it.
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

static bool check_same_program(const Findings *findings, const BinaryMatch *match, Error *error) {
  const Tally *found = &findings->found;
  const Tally *absent = &findings->absent;
  const char *path = match->label.items;
  size_t count = found->functions + absent->functions + findings->unseen.functions;
  if (!absent->functions)
    return true;
  const char *advice = advice_for(match->catalog.binaries);
  if (!found->functions && count == 1)
    return fail(error, "%s: the profile's only function is not in the binary; %s", path, advice);
  if (!found->functions)
    return fail(error, "%s: none of the profile's %zu functions is in the binary; %s", path, count, advice);
  // Two programs can share much library code, but seldom most of their functions or of their samples.
  bool is_mostly_absent =
      absent->functions >= FEWEST_STRANGERS && absent->functions > found->functions && absent->samples > found->samples;
  if (is_mostly_absent || shares_only_main(findings, match->catalog.binaries.items[0]))
    return fail(error, "%s: only %zu of the profile's %zu functions %s in the binary; %s", path, found->functions,
                count, found->functions == 1 ? "is" : "are", advice);
  return true;
}

static bool note_group(Notes *notes, const char *path, const Tally *group, const char *finding) {
  return !group->functions ||
         notes_add(notes,
                   "warning: %s: %s %zu of the profile's functions, with %" PRIu64 " samples; the hottest is %.*s",
                   path, finding, group->functions, group->samples, MAX_QUOTED_BYTES, group->name->text);
}

static bool note_stale(const Findings *findings, const char *path, Notes *notes) {
  Tally rest = {0};
  for (size_t i = 0; i < findings->stale.count; i++) {
    const Tally *stale = &findings->stale.items[i];
    if (i >= MAX_STALE_NOTES)
      tally_add(&rest, stale);
    else if (!notes_add(notes,
                        "warning: %s: the profile of %.*s is stale, with %" PRIu64
                        " samples at stake: its checksum is %" PRIu64 ", and the binary's is %" PRIu64,
                        path, MAX_QUOTED_BYTES, stale->name->text, stale->samples, stale->stale_checksum,
                        stale->function->checksum))
      return false;
  }
  return note_group(notes, path, &rest, "the checksum is also stale in");
}

// A section that is cut between two records looks whole. Folded copies are left out: they lose their records anyway.
static bool note_missing_records(const BinaryMatch *match, Notes *notes) {
  const Catalog *catalog = &match->catalog;
  size_t count = 0;
  for (size_t i = 0; i < catalog->copies.count; i++) {
    const Copy *copy = &catalog->copies.items[i];
    const Function *function = function_at(catalog, copy->function);
    count += function->is_wanted && function->has_descriptor && !function->probe_tree && !copy->is_folded &&
             catalog->binaries.items[copy->binary]->has_probes;
  }
  return !count || notes_add(notes,
                             "warning: %s: section .pseudo_probe has no record of %zu of the profile's functions; it "
                             "may be cut short",
                             match->label.items, count);
}

static bool note_findings(const Findings *findings, const BinaryMatch *match, Profile *profile) {
  Notes *notes = &profile->account.notes;
  const char *path = match->label.items;
  for (size_t i = 0; i < match->catalog.binaries.count; i++)
    if (!notes_copy(notes, &match->catalog.binaries.items[i]->notes))
      return false;
  const Tally *unseen = &findings->unseen;
  if (unseen->functions && !notes_add(notes,
                                      "%s has no symbol for %zu of the profile's functions, with %" PRIu64
                                      " samples, which may be inlined into code that has no DWARF; the hottest is %.*s",
                                      path, unseen->functions, unseen->samples, MAX_QUOTED_BYTES, unseen->name->text))
    return false;
  return note_group(notes, path, &findings->absent, "the binary has no trace of") &&
         note_missing_records(match, notes) && note_stale(findings, path, notes);
}

// The usual case, in which no samples need adding up.
static bool all_nodes_match(const BinaryMatch *match, const Profile *profile) {
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    FunctionId function = match->function_of[node->name];
    if (node_is_alive(node) &&
        (!match->matched[function].is_present || node_is_stale(node, function_at(&match->catalog, function))))
      return false;
  }
  return true;
}

bool mismatch_check(const BinaryMatch *match, Profile *profile, Error *error) {
  Findings findings = {0};
  bool ok = (all_nodes_match(match, profile) || gather(&findings, match, profile) || fail_memory(error)) &&
            check_same_program(&findings, match, error) &&
            (note_findings(&findings, match, profile) || fail_memory(error));
  vec_free(&findings.stale);
  return ok;
}
