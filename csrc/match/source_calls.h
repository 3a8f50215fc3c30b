// What the profiled binaries show of the calls in their source: on which line each is, whether it goes through a
// pointer, and which callees the compiler seems unable to inline. It decodes the code, so it is built only on demand.
#ifndef PREINLINE_MATCH_SOURCE_CALLS_H
#define PREINLINE_MATCH_SOURCE_CALLS_H

#include "binary/binary.h"
#include "profile/profile.h"

typedef struct SourceCalls SourceCalls;

typedef enum { CALL_UNKNOWN, CALL_DIRECT, CALL_INDIRECT } CallKind;

// No binary records `noinline`. In the last two cases the compiler would have inlined a function if it could.
typedef enum {
  OBSTACLE_NONE,
  OBSTACLE_NO_BODY,      // It is defined elsewhere, or was compiled with no debug information.
  OBSTACLE_OTHER_MODULE, // It is in another binary than the function being compiled, or another unit with no LTO.
  OBSTACLE_ONLY_CALL,    // It is static, has one call in the source, and is inlined nowhere.
  OBSTACLE_SMALL,        // It is small, is called from its own module, and is inlined nowhere.
} Obstacle;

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
Obstacle source_calls_obstacle(const SourceCalls *calls, NameId root, NameId callee);
// The source file after which ThinLTO can be made to name a static function; NULL for any other.
const char *source_calls_naming_file(const SourceCalls *calls, NameId function);

#endif
