// Joins a decision log to a verdict in one pass. Each row is read, looked up in the rebuilt binaries, and written out
// with its labels. The rest of the row stays exactly as it was, whatever columns the user has added or removed.
#include "log/log_join.h"

#include "io/json_write.h"

// Fails if the log has been labelled before.
static bool check_unlabelled(LogReader *reader) {
  for (size_t column = FIRST_LABEL; column < LOG_COLUMNS; column++)
    if (reader->positions[column])
      return fail(reader->error, "%s: it has a column '%s' already; join the log that the run wrote",
                  reader->input->name, LOG_COLUMN_NAMES[column]);
  return true;
}

static void write_csv_header(CsvWriter *csv, Span header) {
  csv_verbatim(csv, header);
  for (size_t column = FIRST_LABEL; column < LOG_COLUMNS; column++)
    csv_text(csv, span_of(LOG_COLUMN_NAMES[column]));
  csv_end_row(csv);
}

static void write_csv_row(CsvWriter *csv, Span row, CallOutcome outcome) {
  csv_verbatim(csv, row);
  csv_text(csv, span_of(outcome_name(outcome.kind)));
  csv_integer(csv, outcome.copies_inlined);
  csv_integer(csv, outcome.copies_called);
  csv_end_row(csv);
}

static void write_json_row(Output *output, Span row, CallOutcome outcome) {
  // The row's object is left open, by dropping its `}` and any comma before that.
  row = span_trim_space((Span){row.at, row.end - 1});
  output_write(output, row.at, span_length(row) - span_ends_with(row, ","));
  JsonWriter json = {.output = output, .style = JSON_COMPACT, .depth = 1};
  json_key(&json, span_of(LOG_COLUMN_NAMES[COLUMN_COPIES_CALLED]));
  json_count(&json, outcome.copies_called);
  json_key(&json, span_of(LOG_COLUMN_NAMES[COLUMN_COPIES_INLINED]));
  json_count(&json, outcome.copies_inlined);
  json_key(&json, span_of(LOG_COLUMN_NAMES[COLUMN_OUTCOME]));
  json_text(&json, span_of(outcome_name(outcome.kind)));
  json_close(&json, '}');
  output_byte(output, '\n');
}

static bool join_rows(LogReader *reader, CallQuestions *questions, Output *labelled, JoinedLog *out) {
  Span header = {0};
  if (!log_read_header(reader, &header))
    return false;
  CsvWriter csv = {.output = labelled, .separator = reader->separator};
  if (labelled && reader->format == LOG_CSV)
    write_csv_header(&csv, header);
  for (LogRow row; log_read_row(reader, &row) && (!labelled || check_unlabelled(reader));) {
    if (!row.text.at)
      return true;
    // A log has only the last frames of a very deep context, whose outcome is therefore unknown.
    CallOutcome outcome = {0};
    Error problem;
    if (!span_starts_with(row.context, ELIDED_FRAMES) && !questions_ask(questions, row.context, &outcome, &problem))
      return problem.out_of_memory ? fail_memory(reader->error) : log_fail(reader, "%s", problem.message);
    RowSums *sums = &out->sums[row.answer][outcome.kind];
    *sums = (RowSums){sums->rows + 1, count_sum(sums->count, row.count)};
    out->rows++;
    if (labelled && reader->format == LOG_CSV)
      write_csv_row(&csv, row.text, outcome);
    else if (labelled)
      write_json_row(labelled, row.text, outcome);
  }
  return false;
}

bool log_join(Input *input, LogFormat format, CallQuestions *questions, Output *labelled, JoinedLog *out,
              Error *error) {
  LogReader reader = {.input = input, .format = format, .error = error};
  // A bad row or a warning under `--strict` may still cancel the labelled log.
  if (labelled)
    output_hold_back(labelled);
  bool ok = join_rows(&reader, questions, labelled, out);
  log_reader_free(&reader);
  return ok;
}
