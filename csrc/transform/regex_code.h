// Translates a POSIX extended regular expression into the instructions of a nondeterministic automaton.
#ifndef PREINLINE_TRANSFORM_REGEX_CODE_H
#define PREINLINE_TRANSFORM_REGEX_CODE_H

#include "base/vec.h"

typedef enum {
  OP_BYTE,     // Takes a byte of the set numbered `argument`.
  OP_JUMP,     // Goes `argument` instructions on, or back.
  OP_FORK,     // Goes there, and to the next as well.
  OP_AT_START, // These two go on only at that end of the text.
  OP_AT_END,
  OP_MATCH, // The last instruction, and only that.
} RegexOperation;

typedef struct {
  RegexOperation operation;
  int argument;
} RegexInstruction;

typedef struct {
  bool has[256];
} ByteSet;

typedef struct {
  VEC(RegexInstruction) instructions;
  VEC(ByteSet) sets;
  bool unsupported; // It has a back reference or a GNU assertion, and the rest means nothing.
} RegexCode;

// Takes a pattern that regcomp accepted, and a zeroed `out`. Fails only when memory runs out; free `out` even then.
bool regex_code_make(const char *pattern, RegexCode *out);
void regex_code_free(RegexCode *code);

#endif
