#ifndef PREINLINE_PROFILE_SUMMARY_H
#define PREINLINE_PROFILE_SUMMARY_H

#include "profile/profile.h"

// The distribution of line counts, from which every hotness threshold comes.

enum { CUTOFF_SCALE = 1000000 };

// clang's defaults, which Lua sees as `core.clang`.
enum {
  // The cutoffs, in millionths of all samples, at which clang reads its hot and its cold threshold from a summary.
  HOT_CUTOFF = 990000,
  COLD_CUTOFF = 999999,
  // The numbers of hot counts above which clang takes a program's working set to be large, and huge.
  LARGE_WORKING_SET = 12500,
  HUGE_WORKING_SET = 15000,
  // The most targets of one indirect call that the sample loader promotes to direct calls.
  MAX_PROMOTED_TARGETS = 3,
};

// The cutoffs that LLVM stores in a summary, in millionths.

typedef struct {
  uint64_t count;
  uint64_t sum, occurrences; // Of this count and all larger ones.
} CountBucket;

typedef struct {
  VEC(CountBucket) buckets; // The distinct nonzero counts, falling.
  Summary summary;
} CountDistribution;

// Contexts are first summed per function; duplicated inlinees are skipped. Free `out` even after a failure.
bool distribution_build(Profile *profile, CountDistribution *out);
// The smallest of the largest counts that make up `millionths` of the sum.
Cutoff distribution_at(const CountDistribution *distribution, uint64_t millionths);
void distribution_free(CountDistribution *distribution);

bool summary_compute(Profile *profile, Summary *out);
// The threshold that the compiler takes from a summary: that of the first cutoff not below `millionths`.
uint64_t summary_threshold(const Summary *summary, uint64_t millionths);
bool summary_same_thresholds(const Summary *a, const Summary *b);
// Moves the hot and the cold one, and the counts at other cutoffs as far as it takes to keep them in order. `cold` is
// at most `hot`.
void summary_set_thresholds(Summary *summary, uint64_t hot, uint64_t cold);

// How much hot code clang takes the program to have. It goes by the number of counts at the hot cutoff.
typedef enum { WORKING_SET_SMALL, WORKING_SET_LARGE, WORKING_SET_HUGE } WorkingSet;
WorkingSet summary_working_set(const Summary *summary);
// Moves that number as little as it takes, and those at other cutoffs to keep them in order.
void summary_set_working_set(Summary *summary, WorkingSet working_set);

// Rounds to the nearest.
uint64_t count_scale(uint64_t count, long double factor, bool *saturated);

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
