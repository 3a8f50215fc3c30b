// Visits the DWARF entries below one entry, parents first, reading each only once.
#ifndef PREINLINE_BINARY_DIE_WALK_H
#define PREINLINE_BINARY_DIE_WALK_H

#include <elfutils/libdw.h>
#include <stdbool.h>

//   for (DieWalk walk = {.die = top}; die_walk_next(&walk, true);)
typedef struct {
  Dwarf_Die die;
  size_t depth; // 1 for a child of the top entry.
  bool failed;
} DieWalk;

// Passes over what lies below the present entry unless `enter`. Returns false at the end, and after damage.
bool die_walk_next(DieWalk *walk, bool enter);

#endif
