// Choosing records by regular expressions on their contexts. An inlinee goes with its base.
#ifndef PREINLINE_TRANSFORM_FILTER_H
#define PREINLINE_TRANSFORM_FILTER_H

#include <regex.h>

#include "profile/profile.h"

// A zeroed pattern is absent.
typedef struct {
  bool present;
  regex_t regex;
  uint64_t guid; // Of its text, which is how it matches a hashed name.
} FilterPattern;

typedef struct {
  FilterPattern keep, drop;
} ContextFilter;

// Takes a POSIX extended regular expression.
bool filter_compile_pattern(FilterPattern *pattern, const char *text, Error *error);

bool filter_records(Profile *profile, const ContextFilter *filter, DropTotals *drop);
void filter_free(ContextFilter *filter);

#endif
