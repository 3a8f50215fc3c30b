// Counts the evidence for whether a `perf script` text prints its callchains as run-time addresses or as file offsets.
// Versions of perf differ in this, and a frame that is read in the wrong form is credited to the wrong code. Only a
// frame that makes sense in just one of the forms gets a vote, and counting stops at a lead that a few damaged frames
// cannot have caused. The reader (reader.c) holds the vote under its lock, so stopping early also saves time.
#include "perf/script/form_vote.h"

// The vote is decided once a form leads by this many.
enum { DECISIVE_LEAD = 16 };

// A sample is taken a few instructions after its newest branch, and so within this many bytes of the target.
enum { NEAR_BYTES = 4096 };

static void cast(FormVote *vote, FrameForm form) {
  vote->votes[form]++;
  uint64_t addresses = vote->votes[FORM_ADDRESSES], offsets = vote->votes[FORM_OFFSETS];
  vote->is_decided = count_max(addresses, offsets) - count_min(addresses, offsets) >= DECISIVE_LEAD;
}

bool form_vote_add_text(FormVote *vote, MmapHistory *history, const RecordingOptions *options, Span text,
                        uint64_t offset) {
  FrameLocator locator = {options, .history = history};
  bool is_in_stack = false, follows_address = false;
  for (Span rest = text; rest.at < rest.end && !vote->is_decided;) {
    Span words = take_line(&rest);
    ScriptLine line;
    ScriptLineKind kind = script_lex(words, LEX_WITHOUT_BRANCHES, &line);
    if (!mmap_history_advance(history, offset + (uint64_t)(words.at - text.at)))
      return false;
    // Among frames that name no file, only the sampled address is sure to be code. A last line may have been cut.
    if (kind == LINE_FRAME && words.end < text.end && (!is_in_stack || span_length(line.frame.path)))
      cast(vote, locator_form_of(&locator, &line.frame));
    // If another heading follows one that holds its sampled address, the samples have no callchains.
    vote->is_decided |= follows_address && kind == LINE_HEADING;
    follows_address = kind == LINE_HEADING && line.heading.has_address;
    is_in_stack = kind == LINE_FRAME || kind == LINE_SOURCE;
  }
  return true;
}

// The subtraction wraps, so one comparison covers both directions.
static bool is_near(uint64_t a, uint64_t b) { return a - b + NEAR_BYTES < 2 * NEAR_BYTES; }

// The first frame lies near the newest branch's target, either as an address or as that target's offset in its file.
void form_vote_add_sample(FormVote *vote, const PerfSample *sample) {
  if (vote->is_decided || !sample->branch_count || sample->is_outranked)
    return;
  if (!vote->has_branch_sample)
    vote->has_stacks = sample->depth > 0;
  vote->has_branch_sample = true;
  uint64_t target = sample->branches[0].target;
  const Mapping *mapping = sample->depth ? address_space_find(sample->space, target) : NULL;
  if (mapping && is_near(sample->address, target))
    cast(vote, FORM_ADDRESSES);
  else if (mapping && is_near(sample->address, target - mapping->start + mapping->offset))
    cast(vote, FORM_OFFSETS);
}

FrameForm form_vote_result(const FormVote *vote) {
  if (vote->votes[FORM_ADDRESSES] == vote->votes[FORM_OFFSETS])
    return FORM_UNKNOWN;
  return vote->votes[FORM_ADDRESSES] > vote->votes[FORM_OFFSETS] ? FORM_ADDRESSES : FORM_OFFSETS;
}
