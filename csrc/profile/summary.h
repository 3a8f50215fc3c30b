// Profile summaries, from which every hotness threshold comes. A summary gives percentiles of the line counts: the
// counts are added up from the largest down, and the entry for a cutoff such as 99% is the count at which the sum
// reaches that share of all samples. LLVM's counterpart is SampleProfileSummaryBuilder.
//
// A binary profile stores a summary, and clang trusts it. So a policy (the script that decides what to inline) can
// steer clang's thresholds, by storing a summary that differs from the one computed from the records. A script can also
// pin a summary, so that no edit discards it. The stored_summary_ functions keep that choice through edits:
//
//   The edit            SUMMARY_PLAIN   SUMMARY_STEERED           SUMMARY_PINNED
//   moves records       forgotten       kept                      kept
//   scales counts       forgotten       scaled                    scaled
//   deletes records     forgotten       kept (*)                  kept, with a note
//   adds a profile      forgotten       added up (*)              kept, with a note
//   sets counts         forgotten       forgotten, with a note    kept, with a note
//
// (*) Only if the profile is pre-inlined, as every policy's output is. Otherwise it is forgotten, with a note.
//
// Apart from the two predicates, a result of false means that memory ran out.
#ifndef PREINLINE_PROFILE_SUMMARY_H
#define PREINLINE_PROFILE_SUMMARY_H

#include "profile/profile.h"

// Cutoffs are in millionths of all samples.
enum { CUTOFF_SCALE = 1000000 };

// clang's defaults, which Lua sees as `core.clang`.
enum {
  // clang reads its hot and its cold threshold from a summary at these two cutoffs.
  HOT_CUTOFF = 990000,
  COLD_CUTOFF = 999999,
  // Above these numbers of hot counts, clang takes a program's working set to be large, and huge.
  LARGE_WORKING_SET = 12500,
  HUGE_WORKING_SET = 15000,
  // The sample loader promotes at most this many targets of one indirect call to direct calls.
  MAX_PROMOTED_TARGETS = 3,
};

// One distinct line count.
typedef struct {
  uint64_t count;
  uint64_t sum, occurrences; // The sum and the number of all line counts that are at least `count`.
} CountBucket;

// The cumulative distribution of a profile's line counts, which can answer for any cutoff.
typedef struct {
  VEC(CountBucket) buckets; // One for each distinct nonzero count, largest first.
  Summary summary;          // The summary at LLVM's standard cutoffs.
} CountDistribution;

// Builds the distribution. The contexts of each function are first added up, and inlinees that are duplicated into
// their functions' own records are skipped. Free `out` even after a failure.
bool distribution_build(Profile *profile, CountDistribution *out);
// Returns the summary entry for a cutoff.
Cutoff distribution_at(const CountDistribution *distribution, uint64_t millionths);
void distribution_free(CountDistribution *distribution);

// Computes the summary that the records give, at LLVM's standard cutoffs.
bool summary_compute(Profile *profile, Summary *out);
// Returns the threshold that clang takes from a summary: the count of the first cutoff that is at least `millionths`.
uint64_t summary_threshold(const Summary *summary, uint64_t millionths);
// Returns whether clang takes the same hot and cold thresholds from both.
bool summary_same_thresholds(const Summary *a, const Summary *b);
// Sets the hot and the cold threshold, and clamps the counts at the other cutoffs so that they stay in order. `cold`
// must be at most `hot`.
void summary_set_thresholds(Summary *summary, uint64_t hot, uint64_t cold);

// How much hot code clang takes the program to have, going by the number of counts at the hot cutoff.
typedef enum { WORKING_SET_SMALL, WORKING_SET_LARGE, WORKING_SET_HUGE } WorkingSet;
WorkingSet summary_working_set(const Summary *summary);
// Changes the number of hot counts as little as it takes to give that working set, and keeps the other cutoffs in
// order.
void summary_set_working_set(Summary *summary, WorkingSet working_set);

// Multiplies a count and rounds to the nearest. An overflow gives 2^64-1 and sets `*saturated`.
uint64_t count_scale(uint64_t count, long double factor, bool *saturated);

// Finds out whether a file's summary is plain or steered. Only the records as they were read can show that, so every
// edit starts with this call. The first call costs a pass over the samples.
bool stored_summary_examine(Profile *profile);
// As stored_summary_examine, for a caller that has already computed the summary of those records.
void stored_summary_compare(Profile *profile, const Summary *computed);

// Returns whether writers use the stored summary, and do not compute one from the records.
bool stored_summary_is_written(const Profile *profile);
// Pins the summary that a writer would store at this moment.
bool stored_summary_pin(Profile *profile);

// Call this after setting counts.
void stored_summary_outdate(Profile *profile);
// Call this after deleting records. The remaining counts keep their scale, so a policy's thresholds still fit them.
void stored_summary_after_drop(Profile *profile);
// A reader calls this if it had to add lines up, since the records then cannot show whether the summary was steered.
void stored_summary_distrust(Profile *profile);
// Call this when every count is multiplied by `factor`.
void stored_summary_scale(Profile *profile, long double factor);
// Call the first of these two before `other`, times `weight`, is added to `profile`, and the second afterwards.
bool stored_summary_begin_merge(Profile *profile, Profile *other, uint64_t weight);
bool stored_summary_end_merge(Profile *profile);

#endif
