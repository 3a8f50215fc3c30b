// The lines of `perf script`: frames, lists of branches, counts and mappings.
#ifndef PREINLINE_PERF_SCRIPT_LINES_H
#define PREINLINE_PERF_SCRIPT_LINES_H

#include "perf/mapped_files.h"

#define RECORD_MARK "PERF_RECORD_"

typedef enum {
  LINE_OTHER, // Blank lines, comments, records, and what perf prints above a stack.
  LINE_COUNT, // How many times the next sample occurs.
  LINE_FRAME,
  LINE_BRANCHES,
} LineKind;

typedef struct {
  LineKind kind;
  uint64_t number; // A count, or a frame's address.
  Span branches;   // From the first to the end of the line.
} Line;

// Takes a line without its line feed. Inside a stack, a bare decimal number is a frame.
Line script_classify(Span line, bool is_in_stack);
// Stops at a malformed branch or after MAX_BRANCHES, and leaves `text` there. Returns how many it found.
size_t script_take_branches(Span *text, BranchEntry *out);

// The event that a sample's heading names, also where branches follow it. Its `at` is NULL if there is none.
Span script_event_name(Span line);

// A zero byte must follow the text that these two search.
bool script_shows_branches(Span text);
// The next RECORD_MARK, or NULL.
const char *script_find_record(Span text);

typedef struct {
  uint32_t pid;
  Mapping mapping;
  BuildId id;
  Span path;
} MappingLine;

// Of a new process or thread. Only `--show-task-events` prints these.
typedef struct {
  uint32_t pid, tid, parent;
} ForkLine;

// These take the rest of a line after RECORD_MARK. The first is false unless that maps code.
bool script_parse_mapping(Span record, MappingLine *out);
bool script_parse_fork(Span record, ForkLine *out);
uint64_t script_parse_lost(Span record);

#endif
