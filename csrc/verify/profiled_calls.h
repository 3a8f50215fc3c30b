// The calls that a profile shows for each function, in any of its contexts.
#ifndef PREINLINE_VERIFY_PROFILED_CALLS_H
#define PREINLINE_VERIFY_PROFILED_CALLS_H

#include "verify/paths.h"

typedef struct {
  uint64_t caller_guid;
  Site site;
  NameId caller, callee;
  bool is_marked; // In some context.
} ProfiledCall;

typedef struct {
  size_t first, end;
} CallSpan;

typedef struct {
  VEC(ProfiledCall) list; // Each once, by caller and site.
  CallSpan *spans;        // By the caller's NameId.
} ProfiledCalls;

// Fails only when memory runs out. Free `calls` even then.
bool profiled_calls_list(ProfiledCalls *calls, const Paths *paths);
void profiled_calls_free(ProfiledCalls *calls);

#endif
