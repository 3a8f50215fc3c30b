// Searches for a POSIX extended regular expression in text that comes in pieces. regexec cannot go on from where it
// stopped, so it would read the frames that contexts share once for each of them.
#ifndef PREINLINE_TRANSFORM_AUTOMATON_H
#define PREINLINE_TRANSFORM_AUTOMATON_H

#include "base/span.h"

typedef struct Automaton Automaton;

// All that matters about the text so far. It is AUTOMATON_START before any.
typedef uint32_t SearchState;
enum { AUTOMATON_START = 1 };

// Functions that take an `out` or a `state` fail only when memory runs out.

// Takes a pattern that regcomp accepted. `*out` is NULL if it has a back reference or a GNU assertion such as `\b`.
bool automaton_make(const char *pattern, Automaton **out);
bool automaton_read(Automaton *automaton, Span text, SearchState *state);
// Whether the text holds a match if it ends here.
bool automaton_accepts(const Automaton *automaton, SearchState state);
void automaton_free(Automaton *automaton);

#endif
