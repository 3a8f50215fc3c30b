// What the binary says about each distinct branch of the samples, found once and then looked up.
#ifndef PREINLINE_UNWIND_BRANCH_TABLE_H
#define PREINLINE_UNWIND_BRANCH_TABLE_H

#include "counters/stacks.h"

// A branch's number, and the length of a range, each fit in this many bits.
enum { BRANCH_BITS = 22, RANGE_BITS = 22 };

// What going back over a branch does to the callers.
typedef enum {
  UNDO_NOTHING,
  UNDO_CALL,   // They lose `call`, if that is their innermost frame.
  UNDO_RETURN, // They gain it.
  UNDO_ALL,    // A return to a place that follows no call, after which nothing is known.
} Undo;

typedef struct {
  uint64_t key;              // The offsets as they were sampled.
  FileOffset source, target; // EXTERNAL where no instruction starts.
  uint32_t reach;            // A range from the target can end at any instruction less than this far on.
  FileOffset call;
  uint32_t number;  // Its place in the table.
  uint8_t undo;     // An Undo.
  bool is_misfit;   // It stays within the code, and its source is no branch.
  bool is_ordinary; // It is no misfit, and one end is an instruction.
  bool enters;      // A symbol starts at its target.
} KnownBranch;

// A zeroed table has no room.
typedef struct {
  VEC(KnownBranch) list; // The first is blank. They lie close together, to stay in the processor's cache.
  uint32_t *slots;       // Places in the list.
  size_t capacity;
} BranchTable;

// A lookup is slow unless the first slot is the right one, so most are kept free.
enum { SLOTS_PER_BRANCH = 8 };

static inline bool branches_have_room(const BranchTable *table, size_t extra) {
  return (table->list.count + extra) * SLOTS_PER_BRANCH < table->capacity;
}

// Fails only when memory runs out.
bool branches_make_room(BranchTable *table, size_t extra);
void branches_free(BranchTable *table);

// The table must have room, and one offset must not be EXTERNAL.
const KnownBranch *branches_find(BranchTable *table, const ProfiledBinary *profiled, FileOffset source,
                                 FileOffset target);

// The branch with that key if it is quick to find, or else any other.
static inline const KnownBranch *branches_guess(const BranchTable *table, uint64_t key) {
  return &table->list.items[table->slots[map_home(key, table->capacity)]];
}

#endif
