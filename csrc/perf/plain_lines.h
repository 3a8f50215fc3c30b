// The lines of plain text, which is what `perf script` prints of samples without their branches. A heading stands above
// each stack, or holds the sampled address if there are no stacks:
//
//   app 71 [001] 12.500000: 250000 cpu-clock:u:
//           11a7 main+0xa7 (/bin/app)
//
// `-F` can leave out any field. perf pads each to a width of its own, which then tells the numbers apart.
#ifndef PREINLINE_PERF_PLAIN_LINES_H
#define PREINLINE_PERF_PLAIN_LINES_H

#include "base/span.h"

typedef enum {
  PLAIN_BLANK,
  PLAIN_REMARK, // A comment, or a record that is no sample.
  PLAIN_COUNT,  // How many times the next sample occurs.
  PLAIN_HEADING,
  PLAIN_FRAME,
  PLAIN_DAMAGED_FRAME,
  PLAIN_SOURCE, // What `-F +srcline` puts below a frame.
  PLAIN_UNKNOWN,
} PlainKind;

typedef struct {
  uint64_t number; // An address or a file offset.
  Span symbol;     // With whatever follows it.
  Span path;       // Empty if the line names no file.
  bool is_inlined; // perf made it up from DWARF.
} PlainFrame;

// A lone id is a thread's, unless `-F` asked for the process alone.
typedef struct {
  uint32_t pid, tid;
  bool has_pid, has_tid;
} TaskIds;

typedef struct {
  TaskIds task;
  uint64_t period;
  Span event;
  bool has_time, has_address;
} PlainHeading;

typedef struct {
  uint64_t count;
  PlainHeading heading;
  PlainFrame frame; // Also a heading's address, and whether a source line is marked as inlined.
} PlainLine;

// Takes a line without its line feed, and fills the parts of `out` that its kind has.
PlainKind plain_classify(Span line, PlainLine *out);

#endif
