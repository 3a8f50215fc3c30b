// The fast path of the lexer for `perf script`: it uses AVX2 to parse lines of branches, and frames that are only an
// address, with no symbol or path. Those make up nearly all of the text of `-F ip,brstack`. These functions accept only
// the exact form that perf prints. Any other line, and every line on a processor without AVX2, is left to the lexer
// (lexer.h), whose results these functions must match.
#ifndef PREINLINE_PERF_SCRIPT_SIMD_H
#define PREINLINE_PERF_SCRIPT_SIMD_H

#include "perf/common/sample.h"

// Vector loads go past the end of a line, so this many zero bytes must follow the text.
enum { SCRIPT_PADDING = 128 };

// perf right-aligns an address in this many columns, with spaces before it.
enum { ADDRESS_COLUMNS = 16 };

// Appends the run of frames that starts at a line, while the stack has room, and returns the line after them. If it can
// parse none, it returns `line` itself, which is then left to the lexer.
const char *script_simd_frames(const char *line, uint64_t stack[MAX_STACK_DEPTH], size_t *depth);
// Parses a whole line of branches and returns the next line, or returns NULL to leave the line to the lexer.
const char *script_simd_branches(const char *line, BranchEntry out[MAX_BRANCHES], size_t *count);
// Reads one right-aligned hexadecimal address, and no byte beyond its columns. Returns false if the columns hold
// anything else or the processor lacks AVX2, and the caller must then parse them itself.
bool script_simd_address(const char columns[ADDRESS_COLUMNS], uint64_t *out);

#endif
