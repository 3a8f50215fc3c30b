// Explains why the binaries that were rebuilt with a profile lack some of its functions: the user left one of the
// libraries off the command line, or static functions have other symbol names than in the profiled build. `verify`
// turns each reason into advice, and does not reject a binary as the wrong program if its absences are explained.
#ifndef PREINLINE_VERIFY_ABSENCES_H
#define PREINLINE_VERIFY_ABSENCES_H

#include "verify/rebuilt.h"

// Three of the reasons concern the suffix `.__uniq.N`, which -funique-internal-linkage-names gives a static function. N
// is a hash of the path of its source file.
typedef enum {
  ABSENT_UNEXPLAINED,
  ABSENT_ELSEWHERE,     // The function is in a binary that was not given.
  ABSENT_OTHER_PATH,    // The binary has it with another suffix.
  ABSENT_SUFFIX_LOST,   // The binary has it without its suffix.
  ABSENT_SUFFIX_GAINED, // The profile has it without a suffix, and the binary with one.
  ABSENCE_REASONS,
} AbsenceReason;

// The sums over the functions that are absent for one reason.
typedef struct {
  uint64_t functions, samples;
  NameId hottest;
} Absence;

typedef struct {
  Absence by_reason[ABSENCE_REASONS];
  bool *is_elsewhere; // By NameId: the reason is ABSENT_ELSEWHERE.
  // Of the profile's samples in absent functions, most are in ones that were renamed or are known to be elsewhere: the
  // binaries have an undefined symbol for the function, or for one from which the profile's calls lead to it.
  bool are_explained;
} Absences;

// Fails only when memory runs out. The caller frees `out->is_elsewhere` even then.
bool absences_explain(const RebuiltCode *rebuilt, Absences *out);

#endif
