// Puts the lines of plain text together into samples.
#ifndef PREINLINE_PERF_PLAIN_BATCH_H
#define PREINLINE_PERF_PLAIN_BATCH_H

#include "perf/plain_findings.h"

// One thread's knowledge, which lasts from batch to batch. It starts zeroed.
typedef struct {
  Loads loads;
  AddressSpace space;
  AddressSpace usual_space; // Without the places that few samples need, which would slow the search.
  PlainFindings findings;
} PlainReader;

typedef struct {
  Span text;
  uint64_t offset; // In the input.
  FrameForm form;
  Mapping kernel; // Unrelated unless a wanted file is the kernel.
  bool is_last;
} PlainBatch;

// What the frames so far have proved.
typedef struct {
  uint64_t votes[FRAME_FORMS];
  bool lacks_stacks;
} FormSurvey;

// The length of the text up to the last place between two samples, or 0.
size_t plain_whole_length(Span text);

// Returns false when memory runs out.
bool plain_survey(FormSurvey *survey, Loads *loads, const PlainBatch *batch, const RecordingOptions *options);
FrameForm plain_surveyed_form(const FormSurvey *survey);

// Passes the samples to the hand's consumer.
bool plain_parse(PlainReader *reader, const PlainBatch *batch, const RecordingOptions *options, Hand *hand);
void plain_reader_free(PlainReader *reader);

#endif
