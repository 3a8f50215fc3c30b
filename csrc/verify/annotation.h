// The counts that clang's loader and inliner would give to each copy of a function, had the build used the profile.
#ifndef PREINLINE_VERIFY_ANNOTATION_H
#define PREINLINE_VERIFY_ANNOTATION_H

#include "verify/rebuilt.h"

// The record that a copy's counts come from, and the share of them that it gets.
typedef struct {
  NodeId node; // NO_NODE if the counts cannot be told.
  double share;
} CountOrigin;

typedef struct {
  const RebuiltCode *rebuilt;
  CountOrigin *by_stack;
  InlineStackId *tops; // By FunctionId: the stack of its out-of-line copy.
  NodeId loaded;       // The node whose samples are in `samples`.
  Samples samples;
  bool out_of_memory; // Some count then looked unknown. Check it before trusting a result.
} Annotation;

// Fails only when memory runs out. Free `annotation` even then.
bool annotation_open(Annotation *annotation, const RebuiltCode *rebuilt);
void annotation_free(Annotation *annotation);

static const double UNKNOWN_COUNT = -1;

// The count of a line or a probe in one copy, or with a `callee`, that of the calls from there to it.
double annotation_count(Annotation *annotation, InlineStackId stack, Site site, NameId callee);

#endif
