#include "perf/script_lines.h"

#include "base/number.h"
#include "perf/plain_lines.h"
#include "perf/script_words.h"

static bool take_through(Span *span, const char *mark) {
  const char *found = span_find(*span, mark);
  if (found)
    span->at = found + strlen(mark);
  return found != NULL;
}

// With `-F +dso`, each address is followed by its file in brackets.
static bool take_source(Span *span, uint64_t *out) {
  return take_text(span, "0x") && take_hex(span, out) &&
         (take_text(span, "/") || (take_text(span, "(") && take_through(span, ")/")));
}

static bool take_branch(Span *span, BranchEntry *out) {
  Span rest = *span;
  uint64_t source, target;
  if (!take_source(&rest, &source) || !take_text(&rest, "0x") || !take_hex(&rest, &target))
    return false;
  if (rest.at != rest.end && !is_blank(*rest.at) && *rest.at != '/' &&
      !(take_text(&rest, "(") && take_through(&rest, ")")))
    return false;
  take_word(&rest);
  *out = (BranchEntry){source, target, 0};
  *span = rest;
  return true;
}

size_t script_take_branches(Span *text, BranchEntry *out) {
  size_t count = 0;
  *text = trim_line(*text);
  for (take_blanks(text); count < MAX_BRANCHES && take_branch(text, &out[count]); take_blanks(text))
    count++;
  return count;
}

// A pid or a period alone above a stack: perf pads it to one of a few widths, and adds one space.
static bool is_lone_field(Span line) {
  enum { PID_WIDTH = 5, WIDE_PID_WIDTH = 7, PERIOD_WIDTH = 10 };
  line.end -= line.end > line.at && line.end[-1] == '\r';
  Span rest = line;
  uint64_t number;
  while (take_text(&rest, " "))
    continue;
  if (!take_number(&rest, &number) || !take_text(&rest, " ") || rest.at != rest.end)
    return false;
  size_t width = span_length(line) - 1;
  return *line.at == ' ' ? width == PID_WIDTH || width == WIDE_PID_WIDTH || width == PERIOD_WIDTH : width >= PID_WIDTH;
}

Line script_classify(Span line, bool is_in_stack) {
  take_text(&line, BYTE_ORDER_MARK);
  if (!is_in_stack && is_lone_field(line))
    return (Line){.kind = LINE_OTHER};
  line = trim_line(line);
  Line found = {.kind = LINE_COUNT};
  Span rest = line;
  if (!is_in_stack && take_number(&rest, &found.number) && rest.at == rest.end)
    return found;
  take_blanks(&line);
  if (span_starts_with(line, "#"))
    return (Line){.kind = LINE_OTHER};

  // Without stacks, other fields come first on the line. A list that starts with a malformed branch is one too.
  for (rest = line; rest.at < rest.end; take_word(&rest), take_blanks(&rest))
    if (span_starts_with(rest, "0x") &&
        (rest.at == line.at || (take_hex(&(Span){rest.at + 2, rest.end}, &found.number) &&
                                take_source(&(Span){rest.at, rest.end}, &found.number))))
      return (Line){.kind = LINE_BRANCHES, .branches = rest};

  // A symbol may follow an address. A process's name can look like one too, but a number follows that.
  rest = line;
  found.kind = LINE_FRAME;
  if (!take_hex(&rest, &found.number) || (rest.at < rest.end && !is_blank(*rest.at)))
    return (Line){.kind = LINE_OTHER};
  take_blanks(&rest);
  return rest.at < rest.end && (is_digit(*rest.at) || span_starts_with(rest, RECORD_MARK)) ? (Line){.kind = LINE_OTHER}
                                                                                           : found;
}

Span script_event_name(Span line) {
  const char *colon = memrchr(line.at, ':', span_length(line));
  if (!colon)
    return (Span){0};
  const char *branches = span_find(line, " 0x");
  PlainLine plain;
  bool is_heading = plain_classify((Span){line.at, branches ? branches : colon + 1}, &plain) == PLAIN_HEADING;
  return is_heading ? plain.heading.event : (Span){0};
}

// The C library's strstr is several times as quick as its memmem.
static const char *find_mark(Span text, const char *mark) {
  for (const char *at = text.at; at < text.end; at += strlen(at) + 1) {
    const char *found = strstr(at, mark);
    if (found)
      return found;
  }
  return NULL;
}

bool script_shows_branches(Span text) {
  for (const char *found; (found = find_mark(text, "/0x"));) {
    Span line = line_around(text, found);
    if (script_classify(line, false).kind == LINE_BRANCHES)
      return true;
    text.at = line.end;
  }
  return false;
}

// Bare samples hold no underscore, and no search is quicker than one for a single byte. Symbols are full of them.
const char *script_find_record(Span text) {
  const char *underscore = memchr(text.at, '_', span_length(text));
  if (!underscore)
    return NULL;
  return find_mark((Span){underscore - count_min(strlen("PERF"), (size_t)(underscore - text.at)), text.end},
                   RECORD_MARK);
}

// perf writes zero without the prefix.
static bool take_address(Span *span, uint64_t *out) {
  take_text(span, "0x");
  return take_hex(span, out);
}

static BuildId take_build_id(Span *span) {
  BuildId id = {0};
  for (; id.size < BUILD_ID_BYTES && span_length(*span) >= 2; span->at += 2) {
    int high = hex_value(span->at[0]), low = hex_value(span->at[1]);
    if (high < 0 || low < 0)
      break;
    id.bytes[id.size++] = (uint8_t)(high << 4 | low);
  }
  return id;
}

// MMAP2 7/7: [0x55d0c000(0x72000) @ 0x11000 fe:00 109 192]: r-xp /bin/js
bool script_parse_mapping(Span record, MappingLine *out) {
  *out = (MappingLine){0};
  Mapping *mapping = &out->mapping;
  uint64_t pid, length;
  if (!take_text(&record, "MMAP"))
    return false;
  take_word(&record);
  take_blanks(&record);
  if (take_text(&record, "-1"))
    pid = KERNEL_PID;
  else if (!take_number(&record, &pid))
    return false;
  if (!take_through(&record, "[") || !take_address(&record, &mapping->start) || !take_text(&record, "(") ||
      !take_address(&record, &length) || !take_through(&record, "@"))
    return false;
  take_blanks(&record);
  if (!take_address(&record, &mapping->offset))
    return false;
  take_blanks(&record);
  if (take_text(&record, "<"))
    out->id = take_build_id(&record);
  if (!take_through(&record, "]:"))
    return false;
  take_blanks(&record);
  Span protection = record;
  take_word(&record);
  protection.end = record.at;
  take_blanks(&record);
  out->pid = (uint32_t)pid;
  out->path = trim_line(record);
  mapping->end = count_sum(mapping->start, length);
  return mapping->start < mapping->end && memchr(protection.at, 'x', span_length(protection));
}

// FORK(8:9):(7:7)
bool script_parse_fork(Span record, ForkLine *out) {
  uint64_t pid, tid, parent;
  if (!take_text(&record, "FORK(") || !take_number(&record, &pid) || !take_text(&record, ":") ||
      !take_number(&record, &tid) || !take_text(&record, "):(") || !take_number(&record, &parent))
    return false;
  *out = (ForkLine){(uint32_t)pid, (uint32_t)tid, (uint32_t)parent};
  return true;
}

uint64_t script_parse_lost(Span record) {
  uint64_t count = 0;
  return take_text(&record, "LOST lost ") && take_number(&record, &count) ? count : 0;
}
