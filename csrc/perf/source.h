// What a format of recording provides. Threads take turns to cut a batch from the input, which is the only step that
// sees it in order, and then each goes through its batch on its own.
#ifndef PREINLINE_PERF_SOURCE_H
#define PREINLINE_PERF_SOURCE_H

#include "perf/census.h"

// Small enough to be still in the processor's cache when it is parsed.
enum { BATCH_BYTES = 128 << 10 };

// The most of an input that is held in memory while something that its samples need is still to come.
enum { MAX_LOOKAHEAD_BYTES = 256 << 20 };

// Changed only by the thread whose turn it is.
typedef struct {
  Input *input;
  const RecordingOptions *options;
  RecordingFacts *facts;
  MappedFiles files;
  bool has_begun;
  Error *error;
} Reading;

// One thread's part.
typedef struct {
  void *consumer;
  void *batch; // The format's own; NULL at first.
  UnreadSamples unread;
  uint64_t damaged, first_damage; // How many samples, whether left out or not, and the lowest offset of one.
  Census census;
  Error error;
  uint64_t stack[MAX_STACK_DEPTH];
} Hand;

typedef struct {
  bool (*detect)(const Input *input);
  // NULL after a failure.
  void *(*open)(Reading *reading);
  // Gives the hand its next batch, or sets `ended`.
  bool (*take)(void *source, Hand *hand, bool *ended);
  // Runs beside other calls, and reports in the hand's error.
  bool (*deliver)(const Reading *reading, Hand *hand);
  // Called when every batch has been delivered, and before any is freed.
  bool (*finish)(void *source);
  void (*free_batch)(void *batch);
  void (*close)(void *source);
} SourceFormat;

extern const SourceFormat PERF_DATA, PERF_SCRIPT;

static inline bool reading_begin(Reading *reading, bool has_stacks) {
  const RecordingOptions *options = reading->options;
  bool had_begun = reading->has_begun;
  reading->has_begun = true;
  return had_begun || options->begin(options->owner, reading->input->name, has_stacks, reading->error);
}

typedef bool SampleConsumer(void *consumer, const PerfSample *sample, Error *error);

// `path` is empty unless the text names the sample's file.
static inline bool hand_over(Hand *hand, SampleConsumer *consume, const PerfSample *sample, Origin origin, Span path) {
  return (census_count(&hand->census, sample, origin, path) || fail_memory(&hand->error)) &&
         consume(hand->consumer, sample, &hand->error);
}

static inline void hand_note_damage(Hand *hand, uint64_t offset) {
  if (!hand->damaged++ || offset < hand->first_damage)
    hand->first_damage = offset;
}

// Adds a note that starts with `warning:` and the input's name.
#define reading_warn(reading, format, ...)                                                                             \
  (notes_add(&(reading)->facts->notes, "warning: %s: " format, (reading)->input->name __VA_OPT__(, ) __VA_ARGS__) ||   \
   fail_memory((reading)->error))

#endif
