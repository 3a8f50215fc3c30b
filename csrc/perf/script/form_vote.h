// Decides whether the callchains of a `perf script` text hold run-time addresses or, as perf 6.1 prints them, offsets
// in each frame's file. The text does not say, and many numbers could be either. So the reader holds a vote among the
// first samples, before any worker parses them. A sample with branches votes by its newest branch, which is always an
// address, and one without by what each frame's number can be.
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

// Takes the lines of a text without branches, which starts at that offset. Returns false when memory runs out.
bool form_vote_add_text(FormVote *vote, MmapHistory *history, const RecordingOptions *options, Span text,
                        uint64_t offset);
// Takes a sample of a text with branches.
void form_vote_add_sample(FormVote *vote, const PerfSample *sample);
// Returns the form that leads, or FORM_UNKNOWN for a tie.
FrameForm form_vote_result(const FormVote *vote);

#endif
