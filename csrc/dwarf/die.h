// Reads DWARF's debugging information entries (DIEs): one at a time or as a tree, with the strings, references,
// addresses and address ranges that their attributes give. inline_tree.c uses them to find which function, and which
// inlined call, a sampled address belongs to. This layer hides the differences between DWARF 2 to 5, split DWARF and
// the output of the dwz tool. An offset that points outside its section is an error that names the section.
#ifndef PREINLINE_DWARF_DIE_H
#define PREINLINE_DWARF_DIE_H

#include "dwarf/ranges.h"
#include "dwarf/unit.h"

// The location of a DIE.
typedef struct {
  DwarfUnit *unit;
  uint64_t offset; // The offset is from the start of .debug_info.
} DieRef;

// A decoded DIE, with the raw values of the attributes that we read.
typedef struct {
  DieRef ref;
  unsigned tag; // A DW_TAG constant, or 0 for the null entry that ends a list of children.
  bool has_children;
  uint32_t attributes; // A bit for each DieAttribute that is present. The arrays are undefined for the others.
  uint16_t forms[ATTR_COUNT];
  uint64_t values[ATTR_COUNT];
} Die;

static inline bool die_has(const Die *die, DieAttribute attribute) { return die->attributes >> attribute & 1; }

// Returns the value of a constant attribute, or 0 if it is absent.
static inline uint64_t die_number(const Die *die, DieAttribute attribute) {
  return die_has(die, attribute) ? die->values[attribute] : 0;
}

// Reads a unit's first DIE, and opens the unit: its abbreviations and table offsets are needed to read any other DIE.
bool die_read_unit(DwarfUnit *unit, Die *out, Error *error);
// Reads any DIE, after opening its unit if need be.
bool die_read(DieRef ref, Die *out, Error *error);
// Reports a problem with a DIE, and returns false.
bool die_fail(DieRef ref, const char *problem, Error *error);

// Sets `out` to a string attribute, or to NULL if it is absent or lies in a supplementary file that is missing.
bool die_string(const Die *die, DieAttribute attribute, const char **out, Error *error);
// Sets `out` to the target of a reference attribute, which must be present. The result has no unit if the target is in
// a type unit, or in a supplementary file that is missing.
bool die_reference(const Die *die, DieAttribute attribute, DieRef *out, Error *error);
// Sets `out` to an address attribute, or to 0 if it is absent.
bool die_address(const Die *die, DieAttribute attribute, uint64_t *out, Error *error);

// Where die_ranges puts its result.
typedef struct {
  AddressRanges *out;
  uint32_t owner;          // Each added range gets this owner.
  uint64_t lowest_address; // A range below this address was discarded by the linker, and is left out.
  bool has_any;            // The DIE has at least one range, counting those that were left out.
} RangeSink;

// Appends the ranges of code that a DIE covers, from its low and high PC or from its range list.
bool die_ranges(const Die *die, RangeSink *sink, Error *error);

// A preorder traversal of one DIE's subtree.
typedef struct {
  Die die;      // The current DIE.
  size_t depth; // The current DIE's depth, which is 1 for a child of the root.
  ByteCursor cursor;
  bool failed;
} DieWalk;

// Starts a traversal, whose current DIE is then the root, `first`.
bool die_walk_start(DieWalk *walk, DieRef first, Error *error);
// Moves to the next DIE. Returns false at the end, and also after a failure, which sets `failed`.
bool die_walk_next(DieWalk *walk, Error *error);

#endif
