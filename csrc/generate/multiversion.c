#include "generate/multiversion.h"

#include <stdio.h>

#include "generate/record_edits.h"
#include "profile/profile.h"
#include "profile/trie.h"

// What is known of a name in the profile.
typedef struct {
  NameId function; // If it names a version: the name without the version's suffix.
  NameId hottest;  // If it is such a function: its version with the highest total.
  uint64_t total, checksum;
} NameFacts;

typedef struct {
  const ContextCounters *counters;
  Profile *profile;
  Map resolved; // The hashes of the functions that have a resolver.
  VEC(NameFacts) facts;
} Mender;

static bool list_resolvers(Mender *m) {
  const SymbolTable *symbols = &m->counters->profiled->binary->symbols;
  for (size_t i = 0; i < symbols->list.count; i++) {
    Span name = canonical_name(span_of(symbols->list.items[i].name));
    if (span_ends_with(name, RESOLVER_SUFFIX) &&
        !map_put(&m->resolved, name_key((Span){name.at, name.end - strlen(RESOLVER_SUFFIX)}), true))
      return false;
  }
  return true;
}

static bool is_looked_up_whole(const char *name) { return find_unique_suffix(span_of(name)) != NULL; }

// Empty unless the name is a version's. The default version of `target` has no suffix.
static Span function_of(const Mender *m, const char *version) {
  Span name = span_of(version), function = name;
  if (span_ends_with(name, RESOLVER_SUFFIX))
    return (Span){version, version};
  while (function.end && !map_get(&m->resolved, name_key(function)))
    function.end = memrchr(version, '.', span_length(function));
  return function.end ? function : (Span){version, version};
}

// Any name is hotter than NO_NAME. Ties go by the text, since ids follow the order of the samples.
static bool is_hotter(const Mender *m, NameId a, NameId b) {
  const Names *names = &m->profile->names;
  uint64_t ours = m->facts.items[a].total, theirs = m->facts.items[b].total;
  return !b || ours > theirs || (ours == theirs && strcmp(names_get(names, a)->text, names_get(names, b)->text) < 0);
}

static bool survey(Mender *m) {
  Profile *profile = m->profile;
  for (NameId name = 0; name < names_limit(&profile->names); name++) {
    Span function = name ? function_of(m, names_get(&profile->names, name)->text) : (Span){0};
    NameFacts facts = {0};
    if ((function.at != function.end && !(facts.function = names_intern_clipped(&profile->names, function))) ||
        !vec_push(&m->facts, facts))
      return false;
  }
  NameFacts *facts = m->facts.items;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (!facts[node->name].function || !node_has_record(node) || !record_is_out_of_line(m->counters, id))
      continue;
    facts[node->name].total = count_sum(facts[node->name].total, record_total_with_inlinees(m->counters, id));
    facts[node->name].checksum = node->checksum;
  }
  for (NameId name = 1; name < m->facts.count; name++)
    if (facts[name].function && is_hotter(m, name, facts[facts[name].function].hottest))
      facts[facts[name].function].hottest = name;
  return true;
}

// NO_NAME when memory runs out.
static NameId name_default_version(Profile *profile, const char *function) {
  char *text;
  if (asprintf(&text, "%s.default", function) < 0)
    return NO_NAME;
  NameId name = names_intern_clipped(&profile->names, span_of(text));
  free(text);
  return name;
}

// One record cannot describe two control flow graphs, so a version that differs from the hottest is kept apart. clang
// compares the record's checksum with that of the function's own descriptor, if there is one, whichever version reads
// it.
static bool mend_version(const Mender *m, NodeId id) {
  Profile *profile = m->profile;
  Node *node = node_at(profile, id);
  const NameFacts *facts = &m->facts.items[node->name];
  const Name *function = names_get(&profile->names, facts->function);
  if (is_looked_up_whole(function->text))
    return record_make_base(profile, id, node->name);
  if (facts->total && facts->checksum != m->facts.items[m->facts.items[facts->function].hottest].checksum) {
    NameId apart = node->name != facts->function ? node->name : name_default_version(profile, function->text);
    return apart && record_make_base(profile, id, apart);
  }
  const ProbeDescriptor *descriptor = probes_descriptor(&m->counters->profiled->binary->probes, function->guid);
  if (descriptor && node_has_record(node))
    node->checksum = descriptor->checksum;
  return record_make_base(profile, id, facts->function);
}

// Every version is detached before any is placed, so that none is added to a namesake that is still to be moved.
static bool mend_versions(const Mender *m) {
  Profile *profile = m->profile;
  NodeIds versions = {0};
  bool ok = true;
  for (NodeId id = ROOT + 1; ok && id < profile->nodes.count; id++)
    if (node_is_alive(node_at(profile, id)) && m->facts.items[node_at(profile, id)->name].function &&
        record_is_out_of_line(m->counters, id))
      ok = vec_push(&versions, id);
  for (size_t i = 0; ok && i < versions.count; i++)
    trie_detach(profile, versions.items[i]);
  for (size_t i = 0; ok && i < versions.count; i++)
    ok = mend_version(m, versions.items[i]);
  vec_free(&versions);
  return ok;
}

static bool warn(const Mender *m) {
  const NameFacts *facts = m->facts.items;
  const Names *names = &m->profile->names;
  NameId hottest = NO_NAME;
  uint64_t total = 0;
  for (NameId name = 1; name < m->facts.count; name++) {
    if (!facts[name].function || is_looked_up_whole(names_get(names, name)->text))
      continue;
    total = count_sum(total, facts[name].total);
    hottest = is_hotter(m, name, hottest) ? name : hottest;
  }
  double percentage = record_notable_percentage(m->profile, total);
  return !percentage ||
         notes_add(&m->profile->account.notes,
                   "warning: %s: %.0f%% of the counts are in multiversioned functions (target_clones, target), such as "
                   "%s; clang reads one record for all versions, so those that did not run get its counts too, as %s",
                   m->counters->profiled->binary->file.path, percentage, names_get(names, hottest)->text,
                   names_get(names, facts[hottest].function)->text);
}

bool multiversion_mend(const ContextCounters *counters) {
  Mender m = {.counters = counters, .profile = counters->profile};
  bool ok = list_resolvers(&m) && (!m.resolved.count || (survey(&m) && mend_versions(&m) && warn(&m)));
  map_free(&m.resolved);
  vec_free(&m.facts);
  return ok;
}
