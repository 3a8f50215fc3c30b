// Keeps or drops the records of a profile by regular expressions, for `merge --function`, `merge --no-function` and
// `profile:filter`. llvm-profdata has the same two options. A pattern is matched against the text of a record's whole
// context, such as `main:2 @ parse`. In a nested profile only the top-level functions are matched, and their inlinees
// stay or go with them.
#ifndef PREINLINE_TRANSFORM_FILTER_H
#define PREINLINE_TRANSFORM_FILTER_H

#include <regex.h>

#include "profile/profile.h"

// A compiled pattern. A zeroed one is absent.
typedef struct {
  bool present;
  regex_t regex;
  uint64_t guid; // The MD5 of the pattern's text, by which a plain name matches a function in an MD5 profile.
} FilterPattern;

// A record stays if it matches `keep`, or `keep` is absent, and does not match `drop`.
typedef struct {
  FilterPattern keep, drop;
} ContextFilter;

// Compiles a POSIX extended regular expression. Fails if it is malformed or too large.
bool filter_compile_pattern(FilterPattern *pattern, const char *text, Error *error);

// Deletes the records that the filter rejects, adds them to `drop`, and makes a note. Fails only when memory runs out.
bool filter_records(Profile *profile, const ContextFilter *filter, DropTotals *drop);
void filter_free(ContextFilter *filter);

#endif
