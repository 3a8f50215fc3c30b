// What becomes of a profile's stored summary as the profile changes. Functions that return bool fail only when memory
// runs out.
//
//   The edit            SUMMARY_PLAIN   SUMMARY_STEERED           SUMMARY_PINNED
//   moves records       forgotten       kept                      kept
//   scales counts       forgotten       scaled                    scaled
//   changes counts      forgotten       forgotten, with a note    kept, with a note
#ifndef PREINLINE_PROFILE_STORED_SUMMARY_H
#define PREINLINE_PROFILE_STORED_SUMMARY_H

#include "profile/profile.h"

// Tells whether a file's summary is plain or steered. Only the records as they were read can show that, so every edit
// starts with this. It costs a pass over the samples, once.
bool stored_summary_examine(Profile *profile);
// The same, given the summary of those records.
void stored_summary_compare(Profile *profile, const Summary *computed);

// Whether writers store it in place of the records' own.
bool stored_summary_is_written(const Profile *profile);
// Pins the summary that writers would store now.
bool stored_summary_pin(Profile *profile);

// Call it after samples were set, added or deleted.
void stored_summary_outdate(Profile *profile);
// For a reader that added lines up, after which they cannot show whether the file's summary was steered.
void stored_summary_distrust(Profile *profile);
void stored_summary_scale(Profile *profile, long double factor);
// Call it before `other`, times `weight`, is added to `profile`.
bool stored_summary_merge(Profile *profile, Profile *other, uint64_t weight);

#endif
