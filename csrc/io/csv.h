// The one writer and the one reader of CSV, for the decision log. Both are meant for files that pass through a
// spreadsheet: the writer keeps text from being run as a formula, and the reader undoes that.
#ifndef PREINLINE_IO_CSV_H
#define PREINLINE_IO_CSV_H

#include "base/span.h"
#include "io/output.h"

// The caller sets the first two fields. The output remembers a failed write.
typedef struct {
  Output *output;
  char separator;
  bool has_cells; // The current row has been started.
} CsvWriter;

// Each of these writes one cell. Text is made valid UTF-8, and an infinity or NaN leaves its cell empty.
void csv_text(CsvWriter *csv, Span text);
void csv_integer(CsvWriter *csv, int64_t integer);
void csv_float(CsvWriter *csv, double number);
// Writes cells that are CSV already.
void csv_verbatim(CsvWriter *csv, Span cells);
void csv_end_row(CsvWriter *csv);

// A cell as it is written, without the quotes around it.
typedef struct {
  Span text;
  bool is_quoted;
} CsvCell;
typedef VEC(CsvCell) CsvCells;

typedef enum { CSV_WHOLE_ROW, CSV_OPEN_QUOTE, CSV_TEXT_AFTER_QUOTE, CSV_OUT_OF_MEMORY } CsvStatus;

// Splits the first row of `rest` into `cells`, and moves `rest` past its line break. `rest` must end with a line break.
// Unless the row is whole, `rest` is left at the quote or the text that is wrong.
CsvStatus csv_take_row(Span *rest, char separator, CsvCells *cells);
// Returns a cell's value, with no white space around it. It may point into `buffer`. Fails only when memory runs out.
bool csv_cell_value(CsvCell cell, Text *buffer, Span *out);

#endif
