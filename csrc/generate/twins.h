// Identical code folding (`--icf`) leaves one copy of several functions' code, and all their symbols at its address.
// These are the twins among the functions that ran, and what the DWARF's call sites say about which of them was called.
#ifndef PREINLINE_GENERATE_TWINS_H
#define PREINLINE_GENERATE_TWINS_H

#include "generate/function_ranges.h"

typedef struct {
  NameId name;
  uint32_t first, end;          // Places in `list` of all the twins at its address, itself included.
  const Subprogram *subprogram; // NULL without DWARF.
  NameIds callees;              // Inlined or not, in the DWARF's order.
} Twin;

// A zeroed one is empty.
typedef struct {
  VEC(Twin) list; // Those of one address lie together.
  Map by_name;    // 1 more than the place in `list`.
  Map called;     // By caller, site and first twin: 1 more than the place of the one that is called there.
} Twins;

// The ledger is closed, and the twins' names go into its profile. Free them even after a failure.
bool twins_find(Twins *twins, ContextCounters *counters, const Functions *functions, Error *error);
void twins_free(Twins *twins);

// NULL if the function was not folded.
static inline const Twin *twins_named(const Twins *twins, NameId name) {
  uint64_t place = name ? map_get(&twins->by_name, name) : 0;
  return place ? &twins->list.items[place - 1] : NULL;
}

// Which of the twins at the address of `any` the caller's source calls at that site. NULL if the DWARF does not say.
const Twin *twins_called(const Twins *twins, NameId caller, Site site, const Twin *any);

// Where `from` calls or inlines `callee`, its twin `to` calls or inlines the result. NO_NAME if that is not known,
// or if `to` alone is NULL.
NameId twins_counterpart(const Twin *from, const Twin *to, NameId callee);

#endif
