// Removes from a generated profile the pseudo-probes whose index is above 65,535, which the file formats cannot hold
// and which would make clang reject the profile. Only a huge function has so many. A profile stores a probe's index as
// the line of a site, so the limit is MAX_LINE_OFFSET.
//
// A record keeps its probes up to the limit, and clang infers the counts of the later blocks. If its hottest probes are
// all beyond the limit, it is reduced to an entry count. A context that is called from a removed probe is merged into
// its function's top-level record (the base). The samples that are lost are reported for each function.
#include "mend/probe_limit.h"

#include <inttypes.h>

#include "mend/record_edits.h"

// If the hottest probe is more than this many times as hot as any that can stay, the remainder would make the function
// look cold. The body is then reduced to an entry count.
enum { MISLEADING_RATIO = 4 };

typedef struct {
  Profile *profile;
  Samples samples;
  uint64_t *dropped; // The samples removed from each function, by NameId.
  bool *is_listed;   // Whether each NameId is in `names`.
  NameIds names;     // The functions that lost probes.
} ProbeTrimmer;

// Removes the samples above the limit from one record. They are sorted by site, so those that stay are a prefix.
static bool trim_body(ProbeTrimmer *t, NodeId id) {
  Profile *profile = t->profile;
  Node *node = node_at(profile, id);
  if (!node_load(profile, id, &t->samples))
    return false;
  size_t kept = 0;
  uint64_t hottest_kept = 0, hottest = 0, before = body_sum(&node->body);
  for (size_t i = 0; i < t->samples.count; i++) {
    hottest = count_max(hottest, t->samples.items[i].count);
    if (site_line(t->samples.items[i].site) <= MAX_LINE_OFFSET) {
      kept = i + 1;
      hottest_kept = hottest;
    }
  }
  if (kept == t->samples.count)
    return true;
  t->samples.count = kept;
  bool would_look_cold = hottest / MISLEADING_RATIO > hottest_kept;
  bool ok =
      would_look_cold ? record_reduce_to_entry(profile, id) : body_replace(&node->body, &t->samples, &profile->bodies);
  if (!ok || (!t->is_listed[node->name] && !vec_push(&t->names, node->name)))
    return false;
  t->is_listed[node->name] = true;
  t->dropped[node->name] = count_sum(t->dropped[node->name], count_subtract(before, body_sum(&node->body)));
  return true;
}

static bool warn(ProbeTrimmer *t, NameId name) {
  return account_note_dropf(&t->profile->account, &(DropTotals){.samples = t->dropped[name]},
                            "warning: %s has more than the 65,535 probes that a profile can name, so %" PRIu64
                            " of its samples are left out, and clang infers those blocks' counts; split the function",
                            names_get(&t->profile->names, name)->text, t->dropped[name]);
}

bool probe_limit_mend(Profile *profile) {
  size_t names = names_limit(&profile->names);
  ProbeTrimmer t = {profile, .dropped = new_array(uint64_t, names), .is_listed = new_array(bool, names)};
  bool ok = t.dropped && t.is_listed;
  for (NodeId id = ROOT + 1; ok && id < profile->nodes.count; id++)
    ok = trim_body(&t, id);
  // A node is made after its parent, so going down the ids moves callees before their callers.
  for (NodeId id = (NodeId)profile->nodes.count - 1; ok && id > ROOT; id--)
    if (node_is_alive(node_at(profile, id)) && site_line(node_at(profile, id)->site) > MAX_LINE_OFFSET)
      ok = record_make_base(profile, id, node_at(profile, id)->name);
  names_sort(&profile->names, &t.names);
  for (size_t i = 0; ok && i < t.names.count; i++)
    ok = warn(&t, t.names.items[i]);
  vec_free(&t.samples);
  vec_free(&t.names);
  free(t.dropped);
  free(t.is_listed);
  return ok;
}
