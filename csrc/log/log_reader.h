// Reads a decision log, the CSV or JSON Lines file in which `--log` lists each call that a policy decided, one row at a
// time. A user may have filtered the log, or saved it from a spreadsheet. So the reader accepts other separators, any
// order of columns, and upper or lower case, and needs only three columns.
#ifndef PREINLINE_LOG_LOG_READER_H
#define PREINLINE_LOG_LOG_READER_H

#include "io/csv.h"
#include "io/input.h"

typedef enum { LOG_CSV, LOG_JSON_LINES } LogFormat;

typedef enum { ANSWER_DUPLICATE, ANSWER_FALSE, ANSWER_NEVER, ANSWER_TRUE, LOG_ANSWERS } LogAnswer;
extern const char *const LOG_ANSWER_NAMES[LOG_ANSWERS];

// The columns that the reader looks for: those that it needs, and then the labels, which `verify --join` adds.
typedef enum {
  COLUMN_CONTEXT,
  COLUMN_ANSWER,
  COLUMN_COUNT,
  COLUMN_OUTCOME,
  COLUMN_COPIES_INLINED,
  COLUMN_COPIES_CALLED,
  LOG_COLUMNS,
  FIRST_LABEL = COLUMN_OUTCOME
} LogColumn;
extern const char *const LOG_COLUMN_NAMES[LOG_COLUMNS];

// The spans last until the next row is read.
typedef struct {
  Span text;    // The row as it is in the file, without its line break. `at` is NULL after the last row.
  Span context; // The call's context, as in `main:3 @ leaf`.
  LogAnswer answer;
  uint64_t count;
} LogRow;

// The caller sets the first three fields, and zeroes the rest.
typedef struct {
  Input *input;
  LogFormat format;
  Error *error;

  size_t line;                   // The number of the line on which the latest row starts.
  size_t positions[LOG_COLUMNS]; // Where each column is in a row of CSV, from 1. In JSON, 1 once a row has had it.
  char separator;                // The separator of cells in CSV.
  size_t width;                  // The number of cells in its header.

  Bytes buffer;             // The text that has been read, with "\n" for each line break.
  size_t taken, lines_end;  // The offsets in `buffer` of the first unread byte, and past the last line break.
  size_t lines_taken;       // The number of lines before `taken`.
  bool has_ended;           // `buffer` holds the end of the input.
  CsvCells cells;           // The cells of the latest row.
  bool has_json_count;      // Its count is a JSON number, and not text.
  Text values[FIRST_LABEL]; // Room for values that had escapes.
  Text key;                 // Likewise, for a key.
} LogReader;

// Reads up to the first row. For CSV, sets `*header` to the header's line, which lasts as a row's spans do.
bool log_read_header(LogReader *reader, Span *header);
bool log_read_row(LogReader *reader, LogRow *out);
void log_reader_free(LogReader *reader);

// Fails with a message about the latest row, after the file's name and the line's number.
#define log_fail(reader, format, ...)                                                                                  \
  fail((reader)->error, "%s:%zu: " format, (reader)->input->name, (reader)->line __VA_OPT__(, ) __VA_ARGS__)

#endif
