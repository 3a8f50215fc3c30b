// The two kinds of line that make up nearly all of a text, parsed many bytes at a time where the processor can.
// script_lines.h defines the result, and takes whatever these leave.
#ifndef PREINLINE_PERF_SCRIPT_QUICK_H
#define PREINLINE_PERF_SCRIPT_QUICK_H

#include "perf/recording.h"

// The text must be followed by this many zero bytes.
enum { SCRIPT_PADDING = 128 };

// Adds the frames that start at a line, while there is room, and returns the line after them.
const char *script_quick_frames(const char *line, uint64_t stack[MAX_STACK_DEPTH], size_t *depth);
// Takes a whole line of branches and returns the next, or returns NULL.
const char *script_quick_branches(const char *line, BranchEntry out[MAX_BRANCHES], size_t *count);

enum { ADDRESS_COLUMNS = 16 };

// Reads an address that spaces pad on the left. This one needs no zero bytes after it.
bool script_quick_address(const char columns[ADDRESS_COLUMNS], uint64_t *out);

#endif
