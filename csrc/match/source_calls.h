// What the profiled binaries show of the calls in their source: on which line each is, whether it goes through a
// pointer, and what the compiler did with each callee. It decodes the code, so it is built only on demand.
#ifndef PREINLINE_MATCH_SOURCE_CALLS_H
#define PREINLINE_MATCH_SOURCE_CALLS_H

#include "match/definitions.h"
#include "profile/profile.h"

typedef struct SourceCalls SourceCalls;

typedef enum { CALL_UNKNOWN, CALL_DIRECT, CALL_INDIRECT } CallKind;

// No binary records `noinline`, so these are the evidence from which lua/preinline/engine/call_fields.lua guesses.
typedef struct {
  char *file; // The source file that defines it. NULL if unknown.
  char *unit; // The name of the compilation unit that it comes from. NULL if unknown.
  char *naming_file;
  uint64_t bytes;                 // Of its out-of-line copy; 0 if it has none.
  uint32_t direct_calls;          // The places in the source that call it by name.
  uint32_t smallest_caller_bytes; // Of those callers that are in its own module; UINT32_MAX if there is none.
  bool is_inlined;                // Anywhere.
  bool calls_itself, is_local, is_weak;
  bool is_opaque; // A binary with DWARF names it, but has neither DWARF nor probes for it.
  bool has_lto;   // Its binary shows signs of LTO.
} SourceFunction;

// The result does not refer to the binaries. NULL after a failure.
SourceCalls *source_calls_build(Binaries binaries, Profile *profile, Error *error);
void source_calls_free(SourceCalls *calls);

// False for a function that was built with no debug information.
bool source_calls_has_lines(const SourceCalls *calls, NameId function);
// The line of a call probe, as an offset from its function's first. False if the call left no trace in the binaries.
bool source_calls_line(const SourceCalls *calls, NameId caller, Site site, uint32_t *out);
// For such a call, the lines on which it may be: those near the calls before and after it, but for any that is known to
// call the same function.
enum { LINES_NEAR_A_CALL = 7 };
typedef struct {
  uint32_t items[2 * LINES_NEAR_A_CALL];
  size_t count;
} LikelyLines;
LikelyLines source_calls_likely_lines(const SourceCalls *calls, NameId caller, Site site, NameId callee);
CallKind source_calls_kind(const SourceCalls *calls, NameId caller, Site site, NameId callee);
CalleeReach source_calls_reach(const SourceCalls *calls, NameId root, NameId callee);
// NULL if the binaries do not have the function.
const SourceFunction *source_calls_function(const SourceCalls *calls, NameId function);

#endif
