// Finds a reason for each profiled function that is missing from the binaries rebuilt with the profile, so that
// `verify` can name the mistake. A static function was renamed if the binaries have an unprofiled function whose name
// differs only in its `.__uniq.` suffix, or in the mangling that comes with that suffix. A function is in a binary that
// was not given if these binaries import it, or if the profile reaches it from such an import.
#include "verify/absences.h"

typedef struct {
  uint64_t samples;
  AbsenceReason reason;
  bool is_absent;
} AbsentName;

typedef struct {
  const RebuiltCode *rebuilt;
  const Profile *profile;
  AbsentName *names; // By NameId.
} AbsenceSearch;

// The hashes of the two parts of a static function's name. Their low bit is set, since the key of a Map may not be 0.
typedef struct {
  uint64_t stem;   // The part that no compiler flag changes.
  uint64_t suffix; // The `.__uniq.N`, or 0 if there is none.
} StaticName;

// In C, the suffix comes with a mangled name: `step` becomes `_ZL4stepj.__uniq.N`. The stem of both is `step`.
static StaticName split_name(const char *text, size_t length) {
  const char *suffix = find_unique_suffix((Span){text, text + length});
  Span stem = {text, suffix ? suffix : text + length}, rest = stem;
  uint64_t letters;
  if (take_text(&rest, "_ZL") && take_number(&rest, &letters) && letters && letters <= span_length(rest))
    stem = (Span){rest.at, rest.at + letters};
  return (StaticName){guid_of(stem.at, span_length(stem)) | 1,
                      suffix ? guid_of(suffix, (size_t)(text + length - suffix)) | 1 : 0};
}

static AbsenceReason compare_suffixes(StaticName profiled, StaticName rebuilt) {
  if (profiled.suffix == rebuilt.suffix)
    return ABSENT_UNEXPLAINED;
  if (!profiled.suffix)
    return ABSENT_SUFFIX_GAINED;
  return rebuilt.suffix ? ABSENT_OTHER_PATH : ABSENT_SUFFIX_LOST;
}

// Flags an absent function as renamed if the binaries have an unprofiled function with the same stem. That is not done
// if some function of the binaries still has the absent one's suffix: its file's path is then unchanged, and the match
// is a namesake from another file.
static bool find_renamed(AbsenceSearch *s) {
  const Catalog *catalog = s->rebuilt->catalog;
  Map unprofiled = {0}, suffixes = {0};
  bool ok = true;
  for (CatalogId id = 1; ok && id < catalog->functions.count; id++) {
    const CatalogFunction *function = catalog_function(catalog, id);
    if (!function->text || !function->is_present)
      continue;
    StaticName name = split_name(function->text, function->length);
    ok = (!name.suffix || map_put(&suffixes, name.suffix, true)) &&
         (function->is_wanted || map_put(&unprofiled, name.stem, id));
  }
  for (NameId id = 1; ok && id < names_limit(&s->profile->names); id++) {
    const Name *name = names_get(&s->profile->names, id);
    if (!s->names[id].is_absent || name->hashed)
      continue;
    StaticName profiled = split_name(name->text, name->length);
    const CatalogFunction *found = catalog_function(catalog, (CatalogId)map_get(&unprofiled, profiled.stem));
    if (found->text && !(profiled.suffix && map_get(&suffixes, profiled.suffix)))
      s->names[id].reason = compare_suffixes(profiled, split_name(found->text, found->length));
  }
  map_free(&unprofiled);
  map_free(&suffixes);
  return ok;
}

static bool is_unexplained(const AbsentName *name) { return name->is_absent && name->reason == ABSENT_UNEXPLAINED; }

// Explains the functions that the binaries import, and the absent functions that the profile reaches from those.
static bool find_imported(AbsenceSearch *s) {
  const ProfiledCalls *calls = &s->rebuilt->profiled;
  size_t limit = names_limit(&s->profile->names), count = 0;
  NameId *queue = new_array(NameId, limit);
  if (!queue)
    return false;
  for (NameId name = 1; name < limit; name++)
    if (s->names[name].is_absent && catalog_function(s->rebuilt->catalog, s->rebuilt->function_of[name])->is_imported) {
      s->names[name].reason = ABSENT_ELSEWHERE;
      queue[count++] = name;
    }
  while (count) {
    ProfiledCallRange range = calls->by_caller[queue[--count]];
    for (size_t i = range.first; i < range.end; i++) {
      NameId callee = calls->list.items[i].callee;
      if (is_unexplained(&s->names[callee])) {
        s->names[callee].reason = ABSENT_ELSEWHERE;
        queue[count++] = callee;
      }
    }
  }
  free(queue);
  return true;
}

// Whether a binary may be missing that no import points to: the program itself, or a plug-in that dlsym reaches.
static bool may_lack_unnamed_binary(const AbsenceSearch *s) {
  const Catalog *catalog = s->rebuilt->catalog;
  return s->names[names_find(&s->profile->names, "main", strlen("main"))].is_absent ||
         catalog_function(catalog, catalog_find(catalog, guid_of("dlsym", strlen("dlsym"))))->is_imported;
}

static bool is_hotter(const AbsenceSearch *s, NameId a, NameId b) {
  if (s->names[a].samples != s->names[b].samples)
    return s->names[a].samples > s->names[b].samples;
  return names_get(&s->profile->names, a)->guid < names_get(&s->profile->names, b)->guid;
}

// Sums the absent functions by reason. Those without a reason are reported as ABSENT_ELSEWHERE if a binary may be
// missing, but that is a guess, and does not count towards `are_explained`.
static void sum_up(const AbsenceSearch *s, Absences *out) {
  AbsenceReason fallback = may_lack_unnamed_binary(s) ? ABSENT_ELSEWHERE : ABSENT_UNEXPLAINED;
  uint64_t explained = 0, unexplained = 0;
  for (NameId name = 1; name < names_limit(&s->profile->names); name++) {
    if (!s->names[name].is_absent)
      continue;
    AbsenceReason reason = is_unexplained(&s->names[name]) ? fallback : s->names[name].reason;
    Absence *sum = &out->by_reason[reason];
    if (!sum->functions++ || is_hotter(s, name, sum->hottest))
      sum->hottest = name;
    sum->samples = count_sum(sum->samples, s->names[name].samples);
    out->is_elsewhere[name] = reason == ABSENT_ELSEWHERE;
    uint64_t *side = is_unexplained(&s->names[name]) ? &unexplained : &explained;
    *side = count_sum(*side, s->names[name].samples);
  }
  out->are_explained = explained > unexplained;
}

bool absences_explain(const RebuiltCode *rebuilt, Absences *out) {
  const Profile *profile = rebuilt->profile;
  size_t limit = names_limit(&profile->names);
  *out = (Absences){.is_elsewhere = new_array(bool, limit)};
  AbsenceSearch s = {rebuilt, profile, new_array(AbsentName, limit)};
  bool ok = out->is_elsewhere && s.names, lacks_some = false;
  for (NodeId id = ROOT + 1; ok && id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (!node_is_alive(node) || catalog_function(rebuilt->catalog, rebuilt->function_of[node->name])->is_present)
      continue;
    s.names[node->name].is_absent = lacks_some = true;
    s.names[node->name].samples = count_sum(s.names[node->name].samples, body_sum(&node->body));
  }
  ok = ok && (!lacks_some || (find_renamed(&s) && find_imported(&s)));
  if (ok)
    sum_up(&s, out);
  free(s.names);
  return ok;
}
