// Answers what clang did with a call that is named by the text of its context, such as a row of a decision log. The
// profile need not hold that context.
#ifndef PREINLINE_VERIFY_QUESTIONS_H
#define PREINLINE_VERIFY_QUESTIONS_H

#include "base/map.h"
#include "profile/context.h"
#include "verify/outcomes.h"

// The place of a call: the copies of its caller, and its site in them.
typedef struct {
  CodeOwner caller;
  Site site;
  size_t depth; // The number of frames down to the caller.
} CallPlace;

// The caller sets `outcomes`, and zeroes the rest.
typedef struct {
  const CallOutcomes *outcomes;
  VEC(CallPlace) places; // The places of the earlier questions.
  Map by_callers;        // From the hash of a question's text before its last frame, to its index in `places` plus 1.
  Text name;             // Room for a quoted name.
} CallQuestions;

// Fails if the context is malformed or has only one frame, or when memory runs out.
bool questions_ask(CallQuestions *questions, Span context, CallOutcome *out, Error *error);
void questions_free(CallQuestions *questions);

#endif
