// clang writes no sibling links, so libdw finds a sibling by reading the whole subtree before it. Going back to a
// parent to ask for its sibling would read each entry once for every ancestor. This walk goes straight on instead,
// past the zero bytes that end the lists of children.
#include "binary/die_walk.h"

#include <stdint.h>

// `end` is the zero byte after the last child.
static bool leave_children(DieWalk *walk, uint8_t *end) {
  Dwarf_CU *unit = walk->die.cu;
  while (end && --walk->depth) {
    end++;
    if (!dwarf_die_addr_die(dwarf_cu_getdwarf(unit), end, &walk->die) || walk->die.cu != unit)
      return false;
    if (*end)
      return true;
  }
  return false;
}

bool die_walk_next(DieWalk *walk, bool enter) {
  Dwarf_Die next = {0};
  int status = enter && dwarf_haschildren(&walk->die) ? dwarf_child(&walk->die, &next) : 1;
  if (status == 0)
    walk->depth++;
  else if (status > 0 && walk->depth)
    status = dwarf_siblingof(&walk->die, &next);

  if (status == 0) {
    walk->die = next;
    return true;
  }
  walk->failed = status < 0;
  return !walk->failed && walk->depth && leave_children(walk, next.addr);
}
