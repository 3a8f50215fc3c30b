// Decides whether the callchains of a `perf script` text hold run-time addresses or, as perf 6.1 prints them, offsets
// in each frame's file. The text does not say, and many numbers could be either. So the reader holds a vote among the
// first samples, before any worker parses them. A sample with branches compares its first frame with its newest branch,
// which is always printed as an address. Without branches, a frame votes if its number makes sense in only one of the
// two forms.
#ifndef PREINLINE_PERF_SCRIPT_FORM_VOTE_H
#define PREINLINE_PERF_SCRIPT_FORM_VOTE_H

#include "perf/script/locator.h"

// A zeroed vote is open.
typedef struct {
  uint64_t votes[FRAME_FORMS];
  bool is_decided;        // One form has a decisive lead, or the samples have no callchains.
  bool has_branch_sample; // A sample with branches has voted.
  bool has_stacks;        // The first such sample had a callchain.
} FormVote;

// Counts the votes in a text without branches, which starts at that offset in the input. Returns false when memory runs
// out.
bool form_vote_add_text(FormVote *vote, MmapHistory *history, const RecordingOptions *options, Span text,
                        uint64_t offset);
// Counts the vote of a sample of a text with branches.
void form_vote_add_sample(FormVote *vote, const PerfSample *sample);
// Returns the form that leads, or FORM_UNKNOWN for a tie.
FrameForm form_vote_result(const FormVote *vote);

#endif
