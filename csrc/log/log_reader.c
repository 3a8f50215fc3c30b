// Streams the rows of a decision log. The file is read in strides, in which CRLF and CR become "\n", and a row is
// parsed only from whole lines. So memory does not grow with the log.
#include "log/log_reader.h"

#include <strings.h>

#include "io/json_read.h"
#include "profile/context.h"

enum { STRIDE_BYTES = 1 << 18 };

const char *const LOG_ANSWER_NAMES[] = {"duplicate", "false", "never", "true"};
const char *const LOG_COLUMN_NAMES[] = {"context", "answer", "count", "outcome", "copies_inlined", "copies_called"};

// Turns each CRLF and CR from `start` on into "\n".
static void normalise_breaks(Bytes *buffer, size_t start) {
  uint8_t *end = buffer->items + buffer->count, *out = memchr(buffer->items + start, '\r', buffer->count - start);
  for (const uint8_t *at = out; at && at < end; at++)
    if (*at != '\r' || at + 1 == end || at[1] != '\n')
      *out++ = *at == '\r' ? '\n' : *at;
  buffer->count = (size_t)((out ? out : end) - buffer->items);
}

// Drops the text that was taken, and appends a stride. That is at least as long as what is left, so that even an
// enormous row is parsed only a few times.
static bool read_stride(LogReader *reader) {
  Bytes *buffer = &reader->buffer;
  Input *input = reader->input;
  size_t kept = buffer->count -= reader->taken;
  if (kept)
    memmove(buffer->items, buffer->items + reader->taken, kept);
  reader->taken = 0;
  if (!input_take(input, count_max(STRIDE_BYTES, kept), buffer, reader->error))
    return false;
  // A stride must not end between the two bytes of a CRLF.
  if (!input_fill(input, 1, reader->error) ||
      (input->size && *input->bytes == '\n' && !input_take(input, 1, buffer, reader->error)))
    return false;
  reader->has_ended = input->ended && !input->size;
  if (reader->has_ended && !vec_push(buffer, '\n'))
    return fail_memory(reader->error);
  if (memchr(buffer->items + kept, '\0', buffer->count - kept))
    return fail(reader->error, "%s: holds NUL bytes, so it is UTF-16 or binary; a log must be UTF-8 text", input->name);
  normalise_breaks(buffer, kept);
  const uint8_t *last_break = memrchr(buffer->items, '\n', buffer->count);
  reader->lines_end = last_break ? (size_t)(last_break + 1 - buffer->items) : 0;
  return true;
}

// Sets `*out` to the whole lines that are not yet taken. It is empty only at the end of the file.
static bool peek_lines(LogReader *reader, Span *out) {
  while (reader->taken == reader->lines_end && !reader->has_ended)
    if (!read_stride(reader))
      return false;
  *out = (Span){(char *)reader->buffer.items + reader->taken, (char *)reader->buffer.items + reader->lines_end};
  reader->line = reader->lines_taken + 1;
  return true;
}

// Takes the start of the text that peek_lines gave.
static void take_lines(LogReader *reader, Span lines) {
  reader->taken += span_length(lines);
  reader->lines_taken += span_count(lines, '\n');
}

static bool is_blank_row(const CsvCells *cells) {
  for (size_t i = 0; i < cells->count; i++)
    if (span_length(span_trim_space(cells->items[i].text)))
      return false;
  return true;
}

// Some spreadsheets separate cells by semicolons or tabs. The first separator in the file is the header's.
static char find_separator(Span text) {
  for (; text.at < text.end; text.at++)
    if (*text.at == ',' || *text.at == ';' || *text.at == '\t')
      return *text.at;
  return ',';
}

// Splits the next row of CSV that is not blank into `cells`, and sets `*text` to it.
static bool take_csv_row(LogReader *reader, Span *text) {
  for (Span rest; peek_lines(reader, &rest);) {
    *text = (Span){0};
    if (rest.at == rest.end)
      return true;
    const char *start = rest.at;
    CsvStatus status = csv_take_row(&rest, reader->separator, &reader->cells);
    if (status == CSV_OUT_OF_MEMORY)
      return fail_memory(reader->error);
    if (status == CSV_OPEN_QUOTE && !reader->has_ended) {
      if (!read_stride(reader))
        return false;
      continue;
    }
    take_lines(reader, (Span){start, rest.at});
    if (status != CSV_WHOLE_ROW) {
      reader->line = reader->lines_taken + 1;
      return log_fail(reader, "%s",
                      status == CSV_OPEN_QUOTE ? "a quoted cell is never closed"
                                               : "text follows the quote that closes a cell");
    }
    *text = (Span){start, rest.at - 1};
    while (span_ends_with(*text, " "))
      text->end--;
    if (!is_blank_row(&reader->cells))
      return true;
  }
  return false;
}

// Returns the index of a word among `names`, in either case, or `count` if it is not there.
static size_t find_word(Span word, const char *const *names, size_t count) {
  size_t i = 0;
  while (i < count && (strlen(names[i]) != span_length(word) || strncasecmp(names[i], word.at, span_length(word)) != 0))
    i++;
  return i;
}

bool log_read_header(LogReader *reader, Span *header) {
  Span start;
  if (!peek_lines(reader, &start))
    return false;
  reader->taken += take_text(&start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
  if (reader->format != LOG_CSV)
    return true;
  reader->separator = find_separator(start);
  if (!take_csv_row(reader, header))
    return false;
  if (!header->at) {
    reader->line = 1;
    return log_fail(reader, "the file has no header; is it a file that --log wrote?");
  }
  reader->width = reader->cells.count;
  for (size_t i = 0; i < reader->width; i++) {
    size_t column = find_word(span_trim_space(reader->cells.items[i].text), LOG_COLUMN_NAMES, LOG_COLUMNS);
    if (column < LOG_COLUMNS && reader->positions[column])
      return log_fail(reader, "two columns are named '%s'", LOG_COLUMN_NAMES[column]);
    if (column < LOG_COLUMNS)
      reader->positions[column] = i + 1;
  }
  for (size_t column = 0; column < FIRST_LABEL; column++)
    if (!reader->positions[column])
      return log_fail(reader, "the header has no column '%s'; is it a file that --log wrote?",
                      LOG_COLUMN_NAMES[column]);
  return true;
}

// The next two functions read a row, and set `values` to the text of each column that is needed.

static bool read_csv_values(LogReader *reader, Span *text, Span *values) {
  if (!take_csv_row(reader, text))
    return false;
  size_t count = reader->cells.count;
  if (text->at && count != reader->width)
    return log_fail(reader, "the row has %zu cell%s, and the header %zu", count, count == 1 ? "" : "s", reader->width);
  for (size_t column = 0; text->at && column < FIRST_LABEL; column++)
    if (!csv_cell_value(reader->cells.items[reader->positions[column] - 1], &reader->values[column], &values[column]))
      return fail_memory(reader->error);
  return true;
}

static bool read_json_values(LogReader *reader, Span *text, Span *values) {
  for (*text = (Span){0}; text->at == text->end;) {
    Span rest;
    if (!peek_lines(reader, &rest))
      return false;
    *text = (Span){0};
    if (rest.at == rest.end)
      return true;
    rest.end = (const char *)memchr(rest.at, '\n', span_length(rest)) + 1;
    take_lines(reader, rest);
    *text = span_trim_space(rest);
  }
  JsonReader json = {.rest = *text};
  JsonValue row = json_take_value(&json);
  while (row.kind == JSON_OBJECT && json_take_item(&json, &row)) {
    JsonValue value = json_take_value(&json);
    json_skip_items(&json, value);
    Span key = row.text;
    if (!json_unescape(&key, &reader->key))
      return fail_memory(reader->error);
    // No spreadsheet has changed the case of a key, so `Count` is a key of the user's own.
    size_t column = find_word(key, LOG_COLUMN_NAMES, LOG_COLUMNS);
    if (column == LOG_COLUMNS || !span_equals(key, span_of(LOG_COLUMN_NAMES[column])) || value.kind == JSON_NULL)
      continue;
    reader->has_json_count = column == COLUMN_COUNT ? value.kind == JSON_NUMBER : reader->has_json_count;
    reader->positions[column] = 1;
    if (column < FIRST_LABEL) {
      values[column] = value.text;
      if (!json_unescape(&values[column], &reader->values[column]))
        return fail_memory(reader->error);
    }
  }
  json_take_end(&json);
  return (row.kind == JSON_OBJECT && !json.problem) || log_fail(reader, "the line is not one JSON object");
}

// Reads a whole number. Data frames write 36.0 for 36, and as a JSON number also 3.6e1. In text, a
// spreadsheet's 3.6E+01 may have lost digits, and 36.000 could mean thousands, so those are refused.
static bool parse_count(Span text, bool is_json_number, uint64_t *out) {
  Span rest = text;
  if (!take_number(&rest, out))
    return false;
  (void)(take_text(&rest, ".") && take_text(&rest, "0"));
  if (rest.at == rest.end || !is_json_number)
    return rest.at == rest.end && *out <= INT64_MAX;
  Excerpt numeral = excerpt(text);
  char *end;
  double count = strtod(numeral.text, &end);
  *out = count < 0x1p63 ? (uint64_t)count : 0;
  return !*end && (double)*out == count;
}

// The arguments of `%.*s` for the start of a value. Bytes beyond ASCII stay, since a no-break space may be the cause.
#define QUOTED(span) (int)count_min(span_length(span), EXCERPT_BYTES), (span).at

bool log_read_row(LogReader *reader, LogRow *out) {
  Span values[FIRST_LABEL] = {0};
  if (!(reader->format == LOG_CSV ? read_csv_values : read_json_values)(reader, &out->text, values))
    return false;
  if (!out->text.at)
    return true;
  for (size_t column = 0; column < FIRST_LABEL; column++)
    if (values[column].at == values[column].end)
      return log_fail(reader, "the row has no %s", LOG_COLUMN_NAMES[column]);
  out->context = values[COLUMN_CONTEXT];
  out->answer = (LogAnswer)find_word(values[COLUMN_ANSWER], LOG_ANSWER_NAMES, LOG_ANSWERS);
  if (out->answer == LOG_ANSWERS)
    return log_fail(reader, "unknown answer '%.*s'; expected true, false, duplicate or never",
                    QUOTED(values[COLUMN_ANSWER]));
  return parse_count(values[COLUMN_COUNT], reader->has_json_count, &out->count) ||
         log_fail(reader, "the count '%.*s' is not a whole number in plain digits", QUOTED(values[COLUMN_COUNT]));
}

void log_reader_free(LogReader *reader) {
  vec_free(&reader->buffer);
  vec_free(&reader->cells);
  vec_free(&reader->key);
  for (size_t column = 0; column < FIRST_LABEL; column++)
    vec_free(&reader->values[column]);
}
