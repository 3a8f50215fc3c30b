// Where in the source each instruction stands, by the DWARF. A stretch of code is looked up whole when first reached.
#ifndef PREINLINE_COUNTERS_SOURCE_MAP_H
#define PREINLINE_COUNTERS_SOURCE_MAP_H

#include "base/map.h"
#include "counters/profiled_binary.h"
#include "counters/settings.h"

// Both are 0 for none.
typedef uint32_t ScopeId, SpotId;

// A function, and the chain of those that it is inlined into. Sites hold whole discriminators.
typedef struct {
  Site site; // In the parent.
  ScopeId parent;
  NameId name;
} Scope;

typedef struct {
  Site site;
  ScopeId scope; // 0 for an instruction that the DWARF does not describe.
  uint8_t bytes;
} Spot;

typedef struct {
  const Image *image;
  Binary *binary;
  const Settings *settings;
  Profile *profile; // Holds the names.
  VEC(Scope) scopes;
  Index by_place;
  VEC(Spot) list;      // Those of a stretch lie together, in order.
  SpotId *first_spots; // Of each stretch.
  Map by_address;
} Spots;

// Fails only when memory runs out. Free it either way.
bool spots_open(Spots *spots, const Image *image, const Settings *settings, Profile *profile);
void spots_free(Spots *spots);

// Both return 0 after a failure. An instruction must start at the address.
SpotId spots_of(Spots *spots, const CodeCursor *cursor, Error *error);
SpotId spots_at(Spots *spots, uint64_t address, Error *error);

// The site as a profile holds it, and what a count there is multiplied by.
Site spots_base_site(const Spots *spots, Site site);
uint32_t spots_factor(const Spots *spots, Site site);

// Appends the frames above a scope, from the inside out. Fails only when memory runs out.
bool spots_add_inliners(const Spots *spots, ScopeId scope, Callers *out);

static inline bool spots_have_same_inliners(const Spots *spots, ScopeId a, ScopeId b) {
  const Scope *scopes = spots->scopes.items;
  return !a == !b && scopes[a].parent == scopes[b].parent && scopes[a].site == scopes[b].site;
}

#endif
