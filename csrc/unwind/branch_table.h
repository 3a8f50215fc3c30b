// One thread's cache of what the binary says about each distinct branch in the branch records (LBR): what kind of
// branch it is, how it changes the call stack, and how far execution can run straight on from its target. A recording
// repeats the same few branches millions of times, so the unwinder decodes each once and then only looks it up.
#ifndef PREINLINE_UNWIND_BRANCH_TABLE_H
#define PREINLINE_UNWIND_BRANCH_TABLE_H

#include "counters/profiled_binary.h"

// A branch's index in the table, and the length of a range in bytes, fit in this many bits each.
enum { BRANCH_BITS = 22, RANGE_BITS = 22 };

// What going back in time over a branch does to the stack of callers.
typedef enum {
  UNDO_NOTHING, // The branch is a jump.
  UNDO_CALL,    // The stack loses `call`, if that is its innermost frame.
  UNDO_RETURN,  // The stack gains `call`.
  UNDO_ALL,     // The branch is a return to an address that follows no call, so the earlier callers are unknown.
} BranchUndo;

typedef struct {
  uint64_t key;              // The offsets of the source and the target as they were sampled, joined by map_key.
  FileOffset source, target; // The same, but EXTERNAL where no instruction starts.
  uint32_t reach;            // A range from the target is valid if its last instruction is under this many bytes on.
  FileOffset call;           // The call instruction that `undo` removes or adds.
  uint32_t index;            // The branch's index in the table.
  uint8_t undo;              // A BranchUndo.
  bool is_misfit;            // Both ends are in the code, but the source is not a branch: a sign of the wrong build.
  bool is_ordinary;          // The branch is not a misfit, and at least one end is an instruction of the binary.
  bool enters_symbol;        // A symbol starts at the target.
} KnownBranch;

// An open-addressing hash table. A zeroed one is empty, and has no room.
typedef struct {
  VEC(KnownBranch) list; // The first is blank. The branches lie close together, to stay in the processor's cache.
  uint32_t *slots;       // Indices into the list, or 0 for a free slot.
  size_t capacity;
} BranchTable;

// A lookup is fast only if the first slot that it tries is the right one, so most slots are kept free.
enum { SLOTS_PER_BRANCH = 8 };

static inline bool branch_table_has_room(const BranchTable *table, size_t extra) {
  return (table->list.count + extra) * SLOTS_PER_BRANCH < table->capacity;
}

// Makes room for `extra` more branches, which may move the others. Fails only when memory runs out.
bool branch_table_reserve(BranchTable *table, size_t extra);
void branch_table_free(BranchTable *table);

// Finds a branch, or decodes and adds it. The table must have room, and at least one offset must not be EXTERNAL.
const KnownBranch *branch_table_find(BranchTable *table, const ProfiledBinary *profiled, FileOffset source,
                                     FileOffset target);

// Returns the branch in the first slot for a key. The caller must check its `key`, since it may be any other branch.
static inline const KnownBranch *branch_table_guess(const BranchTable *table, uint64_t key) {
  return &table->list.items[table->slots[map_home(key, table->capacity)]];
}

#endif
