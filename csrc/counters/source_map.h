// Maps each instruction of a profiled binary to its place in the source, by the DWARF: its line offset and
// discriminator, and the chain of functions that it is inlined into. A line-based profile is keyed by these, so the
// counters use the map to form contexts, and the code that makes records uses it to place counts. AutoFDO calls this an
// InstructionMap.
#ifndef PREINLINE_COUNTERS_SOURCE_MAP_H
#define PREINLINE_COUNTERS_SOURCE_MAP_H

#include "counters/profiled_binary.h"
#include "counters/settings.h"

// These are indices into a SourceMap's `scopes` and `list`. Both are 0 for none.
typedef uint32_t InlineScopeId, SourceLocationId;

// A function, together with the chain of functions that it is inlined into. Equal scopes have equal ids.
typedef struct {
  Site site;            // The call site in the parent, with its whole discriminator.
  InlineScopeId parent; // 0 if the function is not inlined.
  NameId name;
} InlineScope;

// The place of one instruction.
typedef struct {
  Site site;           // The line, counted from the start of the scope's function, and the whole discriminator.
  InlineScopeId scope; // 0 if the DWARF does not describe the instruction.
  uint8_t bytes;       // The instruction's size.
} SourceLocation;

typedef struct {
  const ProfiledBinary *profiled;
  Binary *binary;
  const GenerationSettings *settings;
  Profile *profile; // The profile that holds the names.
  VEC(InlineScope) scopes;
  Index scope_index;
  VEC(SourceLocation) list;          // The instructions of one symbol range have consecutive ids, in address order.
  SourceLocationId *first_locations; // For each symbol range: its first location, or 0 if it has not been looked up.
  Map by_address;                    // The cache of source_map_at.
} SourceMap;

// Fails only when memory runs out. Free the map either way.
bool source_map_open(SourceMap *map, const ProfiledBinary *profiled, const GenerationSettings *settings,
                     Profile *profile);
void source_map_free(SourceMap *map);

// These return an instruction's location, or 0 after a failure. An instruction must start at the address.
SourceLocationId source_map_at_cursor(SourceMap *map, const CodeCursor *cursor, Error *error);
SourceLocationId source_map_at(SourceMap *map, uint64_t address, Error *error);

// Returns a site as a profile holds it. The discriminator loses its duplication factor and copy id, which leaves LLVM's
// base discriminator. A flow-sensitive discriminator is kept whole.
Site source_map_base_site(const SourceMap *map, Site site);
// Returns the duplication factor in a site's discriminator, by which unrolling or vectorisation divided its count.
uint32_t source_map_duplication_factor(const SourceMap *map, Site site);

// Appends the frames that a scope is inlined into, from the inside out. Fails only when memory runs out.
bool source_map_add_inliners(const SourceMap *map, InlineScopeId scope, CallerFrames *out);

#endif
