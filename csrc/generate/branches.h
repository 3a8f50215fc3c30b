// What the binary says about each distinct branch of the samples, found once and then looked up.
#ifndef PREINLINE_GENERATE_BRANCHES_H
#define PREINLINE_GENERATE_BRANCHES_H

#include "generate/stacks.h"

// A slot's number, and the length of a range, each fit in this many bits.
enum { BRANCH_SLOT_BITS = 22, RANGE_BITS = 22 };

// What going back over a branch does to the callers.
typedef enum {
  UNDO_NOTHING,
  UNDO_CALL,   // They lose `call`, if that is their innermost frame.
  UNDO_RETURN, // They gain it.
  UNDO_ALL,    // A return to a place that follows no call, after which nothing is known.
} Undo;

typedef struct {
  uint64_t key;          // The offsets as they were sampled; 0 in a free slot.
  Offset source, target; // EXTERNAL where no instruction starts.
  Offset reach;          // The last instruction that can run straight from the target.
  Offset call;
  uint32_t stretch;  // That of the target.
  uint8_t undo;      // An Undo.
  bool is_misfit;    // It stays within the code, and its source is no branch.
  bool is_ordinary;  // It is no misfit, and one end is an instruction.
} KnownBranch;

// A zeroed table has no room.
typedef struct {
  KnownBranch *slots;
  size_t count, capacity;
} BranchTable;

static inline bool branches_have_room(const BranchTable *table, size_t extra) {
  return (table->count + extra) * 3 <= table->capacity;
}

// Moves the branches to other slots, or forgets them if the table is at its largest. Fails when memory runs out.
bool branches_make_room(BranchTable *table, size_t extra);
void branches_free(BranchTable *table);

KnownBranch branch_describe(const Image *image, Offset source, Offset target);

// The table must have room, and one offset must not be EXTERNAL.
static inline const KnownBranch *branches_find(BranchTable *table, const Image *image, Offset source, Offset target) {
  uint64_t key = map_key(source, target);
  size_t at = map_home(key, table->capacity);
  for (; table->slots[at].key != key; at = (at + 1) & (table->capacity - 1))
    if (!table->slots[at].key) {
      table->slots[at] = branch_describe(image, source, target);
      table->count++;
      break;
    }
  return &table->slots[at];
}

// The callers before the branch was taken; NO_STACK when memory runs out.
static inline StackId branch_undo(const KnownBranch *branch, Stacks *stacks, StackId stack) {
  if (branch->undo == UNDO_RETURN)
    return stacks_push(stacks, stack, branch->call);
  StackFrame top = stack_top(stacks, stack);
  if (branch->undo == UNDO_CALL && top.call == branch->call)
    return top.outer;
  return branch->undo == UNDO_ALL ? LOST_STACK : stack;
}

#endif
