// Why the rebuilt binaries have no trace of some of a profile's functions: a library was not given, or static functions
// have other names than in the profiled build.
#ifndef PREINLINE_VERIFY_ABSENCES_H
#define PREINLINE_VERIFY_ABSENCES_H

#include "verify/rebuilt.h"

// -funique-internal-linkage-names gives a static function the suffix `.__uniq.N`, where N hashes its source's path.
typedef enum {
  ABSENT_UNEXPLAINED,
  ABSENT_ELSEWHERE,     // It is in a binary that was not given.
  ABSENT_OTHER_PATH,    // The binary has it with another suffix.
  ABSENT_SUFFIX_LOST,   // The binary has it without its suffix.
  ABSENT_SUFFIX_GAINED, // The profile has it without a suffix, and the binary with one.
  ABSENCE_REASONS,
} AbsenceReason;

typedef struct {
  uint64_t functions, samples;
  NameId hottest;
} Absence;

typedef struct {
  Absence by_reason[ABSENCE_REASONS];
  bool *is_elsewhere; // By NameId.
  bool are_explained; // The binaries name, in some way, the absent functions that hold most of the absent samples.
} Absences;

// Fails only when memory runs out. Free `out` even then.
bool absences_explain(const RebuiltCode *rebuilt, Absences *out);

#endif
