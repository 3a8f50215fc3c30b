// The work of `verify --join`: finds what clang did with the call in each row of a decision log, and sums those
// outcomes by the policy's answer. It can also write the log again with three more columns, the labels.
#ifndef PREINLINE_LOG_LOG_JOIN_H
#define PREINLINE_LOG_LOG_JOIN_H

#include "log/log_reader.h"
#include "verify/questions.h"

typedef struct {
  uint64_t rows, count; // A number of rows, and the sum of their call counts.
} RowSums;

typedef struct {
  uint64_t rows;
  RowSums sums[LOG_ANSWERS][OUTCOME_KINDS];
} JoinedLog;

// Reads the whole log, and fills a zeroed `out`. `labelled` may be NULL, and is not committed.
bool log_join(Input *input, LogFormat format, CallQuestions *questions, Output *labelled, JoinedLog *out, Error *error);

#endif
