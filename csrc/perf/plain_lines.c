#include "perf/plain_lines.h"

#include "perf/script_lines.h"
#include "perf/script_quick.h"
#include "perf/script_words.h"

#define INLINED_MARK " (inlined)"

// With the blanks before them. A command's name takes 16 columns, and so does an address, after one blank or more.
enum { ID_WIDTH = 5, PERIOD_WIDTH = 10, COMMAND_WIDTH = 16, ADDRESS_WIDTH = 1 + ADDRESS_COLUMNS };

static Span without_offset(Span path) {
  const char *at = path.end;
  while (at > path.at && hex_value(at[-1]) >= 0)
    at--;
  return span_ends_with((Span){path.at, at}, "+0x") ? (Span){path.at, at - strlen("+0x")} : path;
}

// Symbols can be very long, so the search is from the end. Both they and paths may hold brackets, but no symbol has one
// before a slash. `-F +dsoff` adds an offset to the path.
static Span path_in(Span text) {
  if (!span_ends_with(text, ")"))
    return (Span){text.end, text.end};
  for (const char *at = text.end; (at = memrchr(text.at, '(', (size_t)(at - text.at)));)
    if (at > text.at && is_blank(at[-1]) && (at[1] == '/' || (at[1] == '[' && text.end[-2] == ']')))
      return mapped_path_trim(without_offset((Span){at + 1, text.end - 1}));
  return (Span){text.end, text.end};
}

static void describe_frame(Span rest, PlainFrame *frame) {
  frame->symbol = rest;
  frame->is_inlined = span_ends_with(rest, INLINED_MARK);
  frame->path = path_in((Span){rest.at, rest.end - (frame->is_inlined ? strlen(INLINED_MARK) : 0)});
}

static bool take_address(Span *span, uint64_t *out) {
  Span rest = *span;
  if (span_length(rest) >= ADDRESS_WIDTH && *rest.at == '\t' && script_quick_address(rest.at + 1, out) &&
      (span_length(rest) == ADDRESS_WIDTH || is_blank(rest.at[ADDRESS_WIDTH]))) {
    span->at += ADDRESS_WIDTH;
    return true;
  }
  take_blanks(&rest);
  take_text(&rest, "0x");
  if (!take_hex(&rest, out) || (rest.at < rest.end && !is_blank(*rest.at)))
    return false;
  *span = rest;
  return true;
}

static bool is_time(Span word) {
  uint64_t number;
  return take_number(&word, &number) && take_text(&word, ".") && take_number(&word, &number) &&
         span_equals(word, span_of(":"));
}

static bool is_processor(Span word) {
  uint64_t number;
  return take_text(&word, "[") && take_number(&word, &number) && span_equals(word, span_of("]"));
}

// `71` or `70/71`.
static bool parse_ids(Span word, TaskIds *out) {
  uint64_t first, second;
  if (!take_number(&word, &first))
    return false;
  bool has_both = take_text(&word, "/");
  if ((has_both && !take_number(&word, &second)) || word.at != word.end)
    return false;
  *out = (TaskIds){(uint32_t)first, (uint32_t)(has_both ? second : first), has_both, true};
  return true;
}

// A command's name comes first, and can look like any field, so a later field overrules an earlier one.
typedef struct {
  PlainLine *line;
  TaskIds latest_ids; // Of any width, in case the time follows.
  bool ends_in_field;
} HeadingScan;

static void scan_word(HeadingScan *scan, Span word, size_t width) {
  PlainHeading *heading = &scan->line->heading;
  Span rest = word;
  uint64_t number = 0;
  bool is_number = take_number(&rest, &number) && rest.at == rest.end;
  scan->ends_in_field = true;
  if (!is_number && is_time(word)) {
    *heading = (PlainHeading){.task = scan->latest_ids, .has_time = true};
  } else if (word.end[-1] == ':') {
    heading->event = (Span){word.at, word.end - 1};
  } else if (parse_ids(word, &scan->latest_ids)) {
    if (is_number && (heading->has_time || (width >= PERIOD_WIDTH && width != COMMAND_WIDTH)))
      heading->period = number;
    else if (width >= ID_WIDTH)
      heading->task = scan->latest_ids;
  } else {
    scan->ends_in_field = is_processor(word);
  }
}

// With `-F +addr`, the address of the data comes before the sampled one.
static void take_sampled_address(Span rest, PlainLine *out) {
  uint64_t next;
  for (Span more = rest; take_address(&more, &next) && more.at - rest.at >= ADDRESS_WIDTH; rest = more)
    out->frame.number = next;
  out->heading.has_address = true;
  describe_frame(rest, &out->frame);
}

static PlainKind scan_heading(Span line, PlainLine *out) {
  PlainHeading *heading = &out->heading;
  *heading = (PlainHeading){0};
  HeadingScan scan = {.line = out};
  for (Span rest = line; rest.at < rest.end;) {
    const char *start = rest.at;
    take_blanks(&rest);
    if (span_starts_with(rest, RECORD_MARK))
      return PLAIN_REMARK;
    Span word = rest;
    take_word(&rest);
    word.end = rest.at;
    size_t width = (size_t)(word.end - start);
    // A tracepoint's own fields follow its name, and can be anything.
    bool is_past_event = heading->has_time && heading->event.at && heading->event.end - line.at > COMMAND_WIDTH;
    if ((is_past_event || width >= ADDRESS_WIDTH) && take_address(&(Span){word.at, word.end}, &out->frame.number)) {
      take_sampled_address(rest, out);
      return PLAIN_HEADING;
    }
    if (is_past_event)
      break;
    scan_word(&scan, word, width);
  }
  bool has_field = heading->task.has_tid || heading->period || heading->event.at;
  return heading->has_time || (has_field && scan.ends_in_field) ? PLAIN_HEADING : PLAIN_UNKNOWN;
}

// An id or a period that fills its columns is not indented either, but a blank follows it.
static bool parse_count(Span line, Span untrimmed, uint64_t *out) {
  bool is_field = span_length(line) >= ID_WIDTH && line.end < untrimmed.end && is_blank(*line.end);
  return !is_field && take_number(&line, out) && line.at == line.end;
}

PlainKind plain_classify(Span line, PlainLine *out) {
  take_text(&line, BYTE_ORDER_MARK);
  Span untrimmed = line, rest = line = trim_line(line);
  if (line.at == line.end)
    return PLAIN_BLANK;
  // The tab may have become spaces.
  bool has_tab = *line.at == '\t', starts_with_address = take_address(&rest, &out->frame.number);
  if (starts_with_address && (has_tab || rest.at - line.at > ADDRESS_WIDTH)) {
    describe_frame(rest, &out->frame);
    return PLAIN_FRAME;
  }
  if (has_tab)
    return PLAIN_DAMAGED_FRAME;
  if (parse_count(line, untrimmed, &out->count))
    return PLAIN_COUNT;
  PlainKind kind = scan_heading(line, out);
  if (*line.at == '#' && !(kind == PLAIN_HEADING && out->heading.has_time))
    return PLAIN_REMARK;
  if (kind != PLAIN_UNKNOWN)
    return kind;
  // A frame that has lost its padding is still known by its file, or by an indent.
  describe_frame(rest, &out->frame);
  if (starts_with_address && (span_length(out->frame.path) || is_blank(*line.at)))
    return PLAIN_FRAME;
  return span_starts_with(line, "  ") ? PLAIN_SOURCE : PLAIN_UNKNOWN;
}
