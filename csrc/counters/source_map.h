// Where in the source each instruction stands, by the DWARF. A stretch of code is looked up whole when first reached.
#ifndef PREINLINE_COUNTERS_SOURCE_MAP_H
#define PREINLINE_COUNTERS_SOURCE_MAP_H

#include "base/map.h"
#include "counters/profiled_binary.h"
#include "counters/settings.h"

// Both are 0 for none.
typedef uint32_t InlineScopeId, SourceLocationId;

// A function, and the chain of those that it is inlined into. Sites hold whole discriminators.
typedef struct {
  Site site; // In the parent.
  InlineScopeId parent;
  NameId name;
} InlineScope;

typedef struct {
  Site site;
  InlineScopeId scope; // 0 for an instruction that the DWARF does not describe.
  uint8_t bytes;
} SourceLocation;

typedef struct {
  const ProfiledBinary *profiled;
  Binary *binary;
  const GenerationSettings *settings;
  Profile *profile; // Holds the names.
  VEC(InlineScope) scopes;
  Index by_place;
  VEC(SourceLocation) list;      // Those of a stretch lie together, in order.
  SourceLocationId *first_spots; // Of each stretch.
  Map by_address;
} SourceMap;

// Fails only when memory runs out. Free it either way.
bool spots_open(SourceMap *source_map, const ProfiledBinary *profiled, const GenerationSettings *settings,
                Profile *profile);
void spots_free(SourceMap *source_map);

// Both return 0 after a failure. An instruction must start at the address.
SourceLocationId source_map_at_cursor(SourceMap *source_map, const CodeCursor *cursor, Error *error);
SourceLocationId source_map_at(SourceMap *source_map, uint64_t address, Error *error);

// The site as a profile holds it, and what a count there is multiplied by.
Site source_map_base_site(const SourceMap *source_map, Site site);
uint32_t source_map_duplication_factor(const SourceMap *source_map, Site site);

// Appends the frames above a scope, from the inside out. Fails only when memory runs out.
bool source_map_add_inliners(const SourceMap *source_map, InlineScopeId scope, CallerFrames *out);

static inline bool spots_have_same_inliners(const SourceMap *source_map, InlineScopeId a, InlineScopeId b) {
  const InlineScope *scopes = source_map->scopes.items;
  return !a == !b && scopes[a].parent == scopes[b].parent && scopes[a].site == scopes[b].site;
}

#endif
