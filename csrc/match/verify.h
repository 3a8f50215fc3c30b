// Finds which of a profile's marks the compiler honoured, from the inline trees of the rebuilt binary.
#ifndef PREINLINE_MATCH_VERIFY_H
#define PREINLINE_MATCH_VERIFY_H

#include "binary/binary.h"
#include "profile/profile.h"

// The likely reason for a refusal. The first that applies is given.
typedef enum {
  REFUSED_NO_CALLER,     // The binary has no code for the outermost function.
  REFUSED_WITH_CALLER,   // The context that makes the call was not inlined itself.
  REFUSED_STALE,         // The caller's checksum has changed.
  REFUSED_CALL_GONE,     // Neither the call nor the callee's code is there.
  REFUSED_RECURSIVE,     // The callee is the outermost function.
  REFUSED_INDIRECT,      // The call is still indirect.
  REFUSED_EXTERNAL,      // The callee is not defined in the binary.
  REFUSED_OTHER_MODULE,  // It is in another module, and the build shows no sign of LTO.
  REFUSED_NEVER_INLINED, // It is inlined nowhere, as with `noinline` and weak functions.
  REFUSED_BASE_MERGED,   // The compiler added a refused context to the outermost function, which voids its marks.
  REFUSED_UNKNOWN,
} RefusalCause;

typedef struct {
  uint64_t marks;
  uint64_t count;   // Calls.
  uint64_t samples; // In the callees' own lines.
} MarkSums;

typedef struct {
  NodeId node;
  RefusalCause cause;
  uint64_t count, samples;
  size_t order; // Its place in context order, which breaks ties.
} Refusal;

typedef struct {
  MarkSums marked, honoured;
  VEC(Refusal) refused; // Hottest first.
} Verdict;

// Gives hashed names their text and adds notes, as sizes_build does. Free `out->refused` even after a failure.
bool verify_marks(Binary *binary, Profile *profile, Verdict *out, Error *error);

#endif
