// Writes and splits rows of CSV. A cell that holds a separator, a quote or a line break is put in quotes, and a quote
// inside it is doubled. Spreadsheets also separate by semicolons and tabs, so the writer quotes those too.
#include "io/csv.h"

#include "io/characters.h"

// Whether a spreadsheet would evaluate the text, unless an apostrophe came first.
static bool looks_like_formula(Span text) {
  text = span_trim_space(text);
  return text.at < text.end && (*text.at == '-' || *text.at == '=' || *text.at == '+' || *text.at == '@');
}

static void start_cell(CsvWriter *csv) {
  if (csv->has_cells)
    output_byte(csv->output, csv->separator);
  csv->has_cells = true;
}

static const char *find_special(Span text) { return plain_run_end(text, '"', ',', ';'); }

// Whether the text has a special character other than those beyond ASCII.
static bool needs_quotes(Span text) {
  for (; (text.at = find_special(text)) < text.end; text.at++)
    if ((uint8_t)*text.at < 0x80)
      return true;
  return false;
}

void csv_text(CsvWriter *csv, Span text) {
  const char *special = find_special(text);
  bool is_quoted = needs_quotes((Span){special, text.end});
  start_cell(csv);
  if (is_quoted)
    output_byte(csv->output, '"');
  if (looks_like_formula(text))
    output_byte(csv->output, '\'');
  for (; special < text.end; special = find_special(text)) {
    Utf8Character character = utf8_decode((Span){special, text.end});
    output_write(csv->output, text.at, (size_t)(special - text.at) + (character.is_valid ? character.length : 0));
    output_text(csv->output, !character.is_valid ? REPLACEMENT_CHARACTER : *special == '"' ? "\"" : "");
    text.at = special + (character.is_valid ? character.length : 1);
  }
  output_write(csv->output, text.at, span_length(text));
  if (is_quoted)
    output_byte(csv->output, '"');
}

void csv_integer(CsvWriter *csv, int64_t integer) {
  start_cell(csv);
  uint8_t *out = output_reserve(csv->output, NUMERAL_BYTES);
  if (out)
    output_advance(csv->output, put_integer(out, integer));
}

void csv_float(CsvWriter *csv, double number) {
  start_cell(csv);
  uint8_t *out = output_reserve(csv->output, NUMERAL_BYTES);
  if (out && isfinite(number))
    output_advance(csv->output, put_float(out, number));
}

void csv_verbatim(CsvWriter *csv, Span cells) {
  start_cell(csv);
  output_write(csv->output, cells.at, span_length(cells));
}

void csv_end_row(CsvWriter *csv) {
  output_byte(csv->output, '\n');
  csv->has_cells = false;
}

// Returns the quote that closes a cell, or NULL. The text starts after the opening quote, and ends with a line break.
static const char *find_closing_quote(Span text) {
  const char *quote = memchr(text.at, '"', span_length(text));
  while (quote && quote[1] == '"')
    quote = memchr(quote + 2, '"', (size_t)(text.end - quote - 2));
  return quote;
}

CsvStatus csv_take_row(Span *rest, char separator, CsvCells *cells) {
  const char *line_end = memchr(rest->at, '\n', span_length(*rest));
  cells->count = 0;
  for (bool is_last = false; !is_last; is_last = *rest->at++ == '\n') {
    const char *start = rest->at;
    while (*rest->at == ' ')
      rest->at++;
    CsvCell cell = {.is_quoted = *rest->at == '"'};
    if (cell.is_quoted) {
      cell.text = (Span){rest->at + 1, find_closing_quote((Span){rest->at + 1, rest->end})};
      if (!cell.text.end)
        return CSV_OPEN_QUOTE;
      rest->at = cell.text.end + 1;
      while (is_blank(*rest->at) && *rest->at != separator)
        rest->at++;
      if (*rest->at != separator && *rest->at != '\n')
        return CSV_TEXT_AFTER_QUOTE;
      if (line_end < rest->at)
        line_end = memchr(rest->at, '\n', span_length(*rest));
    } else {
      const char *end = memchr(start, separator, (size_t)(line_end - start));
      rest->at = end ? end : line_end;
      cell.text = (Span){start, rest->at};
    }
    if (!vec_push(cells, cell))
      return CSV_OUT_OF_MEMORY;
  }
  return CSV_WHOLE_ROW;
}

bool csv_cell_value(CsvCell cell, Text *buffer, Span *out) {
  Span text = span_trim_space(cell.text), unguarded = text;
  *out = text = take_text(&unguarded, "'") && looks_like_formula(unguarded) ? unguarded : text;
  if (!cell.is_quoted || !memchr(text.at, '"', span_length(text)))
    return true;
  buffer->count = 0;
  for (; text.at < text.end; text.at += *text.at == '"' ? 2 : 1)
    if (!vec_push(buffer, *text.at))
      return false;
  *out = text_span(buffer);
  return true;
}
