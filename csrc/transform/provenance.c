// Guards a merge against adding counts of different units. Counts of branch records (LBR) and counts estimated from
// sampled stacks are on different scales, and a profile's provenance says which it holds. A known mismatch is an error.
// Profiles from LLVM's tools state no provenance. If one of those is added to a profile that does, the merge goes
// ahead, with a note where the units may differ.
#include "transform/provenance.h"

static const struct {
  const char *name, *description;
} SOURCES[] = {
    [COUNTS_FROM_BRANCHES] = {"branches", "counts of branch records"},
    [COUNTS_FROM_STACKS] = {"stacks", "counts estimated from stacks"},
    [COUNTS_MIXED] = {"mixed", "a mix of estimated and counted profiles"},
};

const char *count_source_name(CountSource source) { return SOURCES[source].name; }

bool provenance_check_units(const Profile *profile, const Profile *other, Error *error) {
  CountSource ours = profile->provenance.source, theirs = other->provenance.source;
  if (ours == theirs || ours == COUNTS_UNKNOWN || theirs == COUNTS_UNKNOWN)
    return true;
  return fail(error,
              "cannot merge %s with %s, since their units differ; use one kind (--no-branches estimates from any "
              "recording with stacks), or weight the two profiles yourself and give `merge --mix-units`",
              SOURCES[ours].description, SOURCES[theirs].description);
}

void provenance_note_unknown_units(Profile *profile, const Profile *other) {
  const Profile *known = profile->provenance.source != COUNTS_UNKNOWN ? profile : other;
  const Profile *unknown = known == profile ? other : profile;
  if (known->provenance.source == COUNTS_UNKNOWN || unknown->provenance.source != COUNTS_UNKNOWN ||
      profile_is_empty(known) || profile_is_empty(unknown))
    return;
  // A text profile states its provenance only if it is an estimate. So text that states none most likely counts branch
  // records.
  if (!unknown->from_plain_text)
    account_defer(&profile->account, NOTE_UNIT_UNKNOWN);
  else if (known->provenance.source == COUNTS_FROM_STACKS)
    account_defer(&profile->account, NOTE_UNIT_SUSPECT);
}

void provenance_merge(Profile *profile, const Profile *other) {
  if (profile_is_empty(profile)) {
    profile->provenance = (Provenance){0};
    profile->from_plain_text = false;
  }
  if (profile_is_empty(other))
    return;
  profile->provenance = provenance_sum(profile->provenance, other->provenance);
  profile->from_plain_text |= other->from_plain_text;
}
