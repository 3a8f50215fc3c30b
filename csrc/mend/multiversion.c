// Renames the records of multiversioned functions (`target_clones`, `target`) in a generated profile, so that clang
// finds them: the counts of a version such as `f.avx2.0` must stand under the name `f`.
//
// A function is known to be multiversioned by its symbol `f.resolver`. Its hottest version, and any version with the
// same CFG checksum, is merged into the top-level record (the base) of `f`. The other versions become bases under their
// own names, or as `f.default` if that name is `f` itself. If the function has a unique internal name (`.__uniq.`),
// every version keeps its name, because clang looks such a name up whole.
#include "mend/multiversion.h"

#include <stdio.h>

#include "mend/record_edits.h"

#include "profile/trie.h"

// What is known about one name in the profile.
typedef struct {
  NameId function;          // For a version, the function's name without the version's suffix. Otherwise NO_NAME.
  NameId hottest;           // For a multiversioned function, its version with the highest total.
  uint64_t total, checksum; // For a version, these come from its out-of-line records.
} VersionInfo;

typedef struct {
  const ContextCounters *counters;
  Profile *profile;
  Map resolved;          // The set of the functions that have a resolver, by the hash of their name.
  VEC(VersionInfo) info; // One for each NameId.
} VersionMender;

static bool list_resolvers(VersionMender *m) {
  const SymbolTable *symbols = &m->counters->profiled->binary->symbols;
  for (size_t i = 0; i < symbols->list.count; i++) {
    Span name = canonical_name(span_of(symbols->list.items[i].name));
    if (span_ends_with(name, RESOLVER_SUFFIX) &&
        !map_put(&m->resolved, name_key((Span){name.at, name.end - strlen(RESOLVER_SUFFIX)}), true))
      return false;
  }
  return true;
}

// Returns whether clang looks the name up with all its suffixes, as it does for a unique internal name.
static bool is_looked_up_whole(const char *name) { return find_unique_suffix(span_of(name)) != NULL; }

// Returns the name of the function that `version` is a version of, or an empty span if it is no version. Suffixes are
// removed one at a time, starting with none, since the default version of `target` has no suffix.
static Span function_of(const VersionMender *m, const char *version) {
  Span name = span_of(version), function = name;
  if (span_ends_with(name, RESOLVER_SUFFIX))
    return (Span){version, version};
  while (function.end && !map_get(&m->resolved, name_key(function)))
    function.end = memrchr(version, '.', span_length(function));
  return function.end ? function : (Span){version, version};
}

// Returns whether version `a` has a higher total than `b`, or `b` is NO_NAME. Ties go by the names' text, since their
// ids depend on the order of the samples.
static bool is_hotter(const VersionMender *m, NameId a, NameId b) {
  const Names *names = &m->profile->names;
  uint64_t ours = m->info.items[a].total, theirs = m->info.items[b].total;
  return !b || ours > theirs || (ours == theirs && strcmp(names_get(names, a)->text, names_get(names, b)->text) < 0);
}

// Fills `info`. Interning a function's name may add to the names, and the first loop then covers that name too.
static bool collect_versions(VersionMender *m) {
  Profile *profile = m->profile;
  for (NameId name = 0; name < names_limit(&profile->names); name++) {
    Span function = name ? function_of(m, names_get(&profile->names, name)->text) : (Span){0};
    VersionInfo info = {0};
    if ((function.at != function.end && !(info.function = names_intern_clipped(&profile->names, function))) ||
        !vec_push(&m->info, info))
      return false;
  }
  VersionInfo *info = m->info.items;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (!info[node->name].function || !node_has_record(node) || !record_is_out_of_line(m->counters, id))
      continue;
    info[node->name].total = count_sum(info[node->name].total, record_total_with_inlinees(m->counters, id));
    info[node->name].checksum = node->checksum;
  }
  for (NameId name = 1; name < m->info.count; name++)
    if (info[name].function && is_hotter(m, name, info[info[name].function].hottest))
      info[info[name].function].hottest = name;
  return true;
}

// Returns the name `function.default`, or NO_NAME when memory runs out.
static NameId name_default_version(Profile *profile, const char *function) {
  char *text;
  if (asprintf(&text, "%s.default", function) < 0)
    return NO_NAME;
  NameId name = names_intern_clipped(&profile->names, span_of(text));
  free(text);
  return name;
}

// Turns one context of a version into a base, under the name that it should have. One record cannot describe two
// control flow graphs, so a version whose checksum differs from the hottest one's is kept apart. The shared record gets
// the checksum of the function's own probe descriptor, if there is one, because clang checks the record against that
// checksum, whichever version it is compiling.
static bool mend_version(const VersionMender *m, NodeId id) {
  Profile *profile = m->profile;
  Node *node = node_at(profile, id);
  const VersionInfo *info = &m->info.items[node->name];
  const Name *function = names_get(&profile->names, info->function);
  if (is_looked_up_whole(function->text))
    return record_make_base(profile, id, node->name);
  if (info->total && info->checksum != m->info.items[m->info.items[info->function].hottest].checksum) {
    NameId apart = node->name != info->function ? node->name : name_default_version(profile, function->text);
    return apart && record_make_base(profile, id, apart);
  }
  const ProbeDescriptor *descriptor = probes_descriptor(&m->counters->profiled->binary->probes, function->guid);
  if (descriptor && node_has_record(node))
    node->checksum = descriptor->checksum;
  return record_make_base(profile, id, info->function);
}

// Moves all out-of-line contexts of versions. Every one is detached before any is placed, so that none is merged into a
// node of the same name that has yet to move.
static bool mend_versions(const VersionMender *m) {
  Profile *profile = m->profile;
  NodeIds versions = {0};
  bool ok = true;
  for (NodeId id = ROOT + 1; ok && id < profile->nodes.count; id++)
    if (node_is_alive(node_at(profile, id)) && m->info.items[node_at(profile, id)->name].function &&
        record_is_out_of_line(m->counters, id))
      ok = vec_push(&versions, id);
  for (size_t i = 0; ok && i < versions.count; i++)
    trie_detach(profile, versions.items[i]);
  for (size_t i = 0; ok && i < versions.count; i++)
    ok = mend_version(m, versions.items[i]);
  vec_free(&versions);
  return ok;
}

static bool warn(const VersionMender *m) {
  const VersionInfo *info = m->info.items;
  const Names *names = &m->profile->names;
  NameId hottest = NO_NAME;
  uint64_t total = 0;
  for (NameId name = 1; name < m->info.count; name++) {
    if (!info[name].function || is_looked_up_whole(names_get(names, name)->text))
      continue;
    total = count_sum(total, info[name].total);
    hottest = is_hotter(m, name, hottest) ? name : hottest;
  }
  double percentage = record_notable_percentage(m->profile, total);
  return !percentage ||
         notes_add(&m->profile->account.notes,
                   "warning: %s: %.0f%% of the counts are in multiversioned functions (target_clones, target), such as "
                   "%s; clang reads one record for all versions, so those that did not run get its counts too, as %s",
                   m->counters->profiled->binary->file.path, percentage, names_get(names, hottest)->text,
                   names_get(names, info[hottest].function)->text);
}

bool multiversion_mend(const ContextCounters *counters) {
  VersionMender m = {.counters = counters, .profile = counters->profile};
  bool ok = list_resolvers(&m) && (!m.resolved.count || (collect_versions(&m) && mend_versions(&m) && warn(&m)));
  map_free(&m.resolved);
  vec_free(&m.info);
  return ok;
}
