// What becomes of a profile's stored summary as the profile changes. Functions that return bool fail only when memory
// runs out.
//
//   The edit            SUMMARY_PLAIN   SUMMARY_STEERED           SUMMARY_PINNED
//   moves records       forgotten       kept                      kept
//   scales counts       forgotten       scaled                    scaled
//   deletes records     forgotten       kept (*)                  kept, with a note
//   adds a profile      forgotten       added up (*)              kept, with a note
//   sets counts         forgotten       forgotten, with a note    kept, with a note
//
// (*) If the profile is pre-inlined, as every policy's output is. Otherwise it is forgotten, with a note.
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

// Call it after counts were set.
void stored_summary_outdate(Profile *profile);
// Call it after records were deleted. The counts that are left keep their scale, so a policy's thresholds still fit.
void stored_summary_after_drop(Profile *profile);
// For a reader that added lines up, after which they cannot show whether the file's summary was steered.
void stored_summary_distrust(Profile *profile);
void stored_summary_scale(Profile *profile, long double factor);
// Call the first before `other`, times `weight`, is added to `profile`, and the second afterwards.
bool stored_summary_begin_merge(Profile *profile, Profile *other, uint64_t weight);
bool stored_summary_end_merge(Profile *profile);

#endif
