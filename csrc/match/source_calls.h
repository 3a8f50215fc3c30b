// Recovers facts about the calls in a program's source from its profiled binaries: the line of each call, whether it is
// indirect, and what the compiler did with each callee. A policy, the Lua script that decides what to inline, reads
// these facts as fields of a call. The pre-inliner also uses them to overrule a request that clang could not follow,
// and to write the replay files that forbid inlining (inline/replay_file.h). Building the table disassembles the code,
// so it is done only on demand.
#ifndef PREINLINE_MATCH_SOURCE_CALLS_H
#define PREINLINE_MATCH_SOURCE_CALLS_H

#include "match/definitions.h"
#include "profile/profile.h"

typedef struct SourceCalls SourceCalls;

typedef enum { CALL_UNKNOWN, CALL_DIRECT, CALL_INDIRECT } CallKind;

// What the binaries show about one function. No binary records `noinline`, so lua/preinline/engine/call_fields.lua
// guesses it from this evidence.
typedef struct {
  char *file;                     // The source file that defines the function, or NULL if unknown.
  char *unit;                     // The name of its compilation unit, or NULL if unknown.
  char *naming_file;              // The file name that ThinLTO can use in a static function's `.llvm.` suffix, or NULL.
  uint64_t bytes;                 // The size of its out-of-line copy, or 0 if it has none.
  uint32_t direct_calls;          // The number of call sites in the source that name it.
  uint32_t smallest_caller_bytes; // The size of its smallest caller in its own module, or UINT32_MAX if none.
  bool is_inlined;                // Some copy of it is inlined.
  bool calls_itself, is_local, is_weak;
  bool is_opaque; // The binaries have DWARF, but neither DWARF nor probes for this function.
  bool has_lto;   // The function's binary shows signs of LTO.
} SourceFunction;

// Returns NULL after a failure. The result may outlive the binaries.
SourceCalls *source_calls_build(Binaries binaries, Profile *profile, Error *error);
void source_calls_free(SourceCalls *calls);

// Whether the function can have line numbers: the binaries have DWARF, and the function is not a symbol without any.
bool source_calls_has_lines(const SourceCalls *calls, NameId function);
// Finds the line of a call probe, as an offset from its function's first line. Returns false if no inlinee or
// instruction in the binaries shows the line.
bool source_calls_line(const SourceCalls *calls, NameId caller, Site site, uint32_t *out);
// source_calls_likely_lines tries this many lines from the previous call onward, and as many from the next call back.
enum { LINES_NEAR_A_CALL = 7 };
typedef struct {
  uint32_t items[2 * LINES_NEAR_A_CALL];
  size_t count;
} LikelyLines;
// Guesses the line of a call for which source_calls_line fails. The result is the lines near the previous and the next
// call, except those that are known to hold another call of the same callee.
LikelyLines source_calls_likely_lines(const SourceCalls *calls, NameId caller, Site site, NameId callee);
// Tells whether the call at a site goes through a pointer.
CallKind source_calls_kind(const SourceCalls *calls, NameId caller, Site site, NameId callee);
// Tells whether the modules that compile `root`, the function to inline into, also have the body of `callee`.
CalleeReach source_calls_reach(const SourceCalls *calls, NameId root, NameId callee);
// Returns NULL if the binaries do not have the function.
const SourceFunction *source_calls_function(const SourceCalls *calls, NameId function);

#endif
