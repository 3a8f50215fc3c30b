// Classifies each distinct branch of the branch records (LBR) against the binary's code, and caches the result in a
// hash table with linear probing. To count a branch in its calling context, unwind/ walks a sample's branches back in
// time and undoes each call and return on the sampled stack. It must therefore know what kind each branch is, and
// decoding that anew for every sample would be slow.
//
// The rules are llvm-profgen's: which branches are calls and returns, also when one end lies in another library, and
// which instructions a straight-line range cannot run past.
#include "unwind/branch_table.h"

enum { MIN_SLOTS = 1024 };

static uint32_t *slot_for(const BranchTable *table, uint64_t key) {
  size_t at = map_home(key, table->capacity);
  while (table->slots[at] && table->list.items[table->slots[at]].key != key)
    at = (at + 1) & (table->capacity - 1);
  return &table->slots[at];
}

bool branch_table_reserve(BranchTable *table, size_t extra) {
  if (branch_table_has_room(table, extra))
    return true;
  if (!table->list.count && !vec_push(&table->list, (KnownBranch){0}))
    return false;
  size_t capacity = MIN_SLOTS;
  while ((table->list.count + extra) * SLOTS_PER_BRANCH >= capacity)
    capacity *= 2;
  uint32_t *slots = new_table(capacity, sizeof *slots);
  if (!slots || !vec_reserve(&table->list, capacity / SLOTS_PER_BRANCH - table->list.count)) {
    free(slots);
    return false;
  }
  free(table->slots);
  table->slots = slots;
  table->capacity = capacity;
  for (uint32_t i = 1; i < table->list.count; i++)
    *slot_for(table, table->list.items[i].key) = i;
  return true;
}

void branch_table_free(BranchTable *table) {
  vec_free(&table->list);
  free(table->slots);
  *table = (BranchTable){0};
}

// Whether an instruction always branches, so that no range runs past it. llvm-profgen excepts indirect jumps.
static bool ends_range(const Instruction *instruction) {
  return instruction->flow == FLOW_CALL || instruction->flow == FLOW_RETURN ||
         (instruction->flow == FLOW_JUMP && instruction->is_direct);
}

// Returns 1 more than the distance in bytes from `start` to the last instruction that a range from there can include. A
// range also stops where its length would overflow RANGE_BITS, or where the file offsets stop being contiguous.
static uint32_t find_reach(const ProfiledBinary *profiled, CodeCursor cursor, FileOffset start) {
  uint64_t first = cursor.at->address;
  uint32_t reach = 1;
  while (!ends_range(cursor.at) && code_next(&cursor)) {
    uint64_t length = cursor.at->address - first;
    if (length >= (1 << RANGE_BITS) - 1 || profiled_offset(profiled, cursor.at->address) != start + length)
      break;
    reach = (uint32_t)length + 1;
  }
  return reach;
}

static bool is_in_code(const ProfiledBinary *profiled, FileOffset offset) {
  uint64_t address = profiled_address(profiled, offset);
  return address && code_covers(&profiled->binary->code, address);
}

// An end of the branch at which no instruction of the binary starts is left as 0, which is EXTERNAL.
static KnownBranch classify(const ProfiledBinary *profiled, FileOffset source, FileOffset target) {
  KnownBranch branch = {.key = map_key(source, target)};
  CodeCursor from, to;
  if (profiled_find_instruction(profiled, source, &from))
    branch.source = source;
  if (profiled_find_instruction(profiled, target, &to)) {
    branch.target = target;
    branch.enters_symbol = to.at == to.instructions->items;
    branch.reach = find_reach(profiled, to, target);
  }
  InstructionFlow flow = branch.source ? (InstructionFlow)from.at->flow : FLOW_STRAIGHT;
  // A misfit is a branch from something that is no branch instruction, which suggests that another build was recorded.
  // An interrupt also leaves from any instruction, but goes to another binary, so both ends must be in this one's code.
  // An ordinary branch is one that the unwinder's fast path can use with no further check.
  branch.is_misfit = flow == FLOW_STRAIGHT && is_in_code(profiled, source) && is_in_code(profiled, target);
  branch.is_ordinary = !branch.is_misfit && (branch.source || branch.target);

  // `undo` says what going back over the branch does to the stack: undoing a return pushes its call, and undoing a call
  // pops it. After a return to an address that follows no call, all earlier callers are unknown (UNDO_ALL).
  //
  // A branch from outside the binary is a return if its target follows a call, and otherwise a call. For a return that
  // leaves the binary, profiled_call_before gives EXTERNAL, which stands for a call in some other file.
  FileOffset call = flow == FLOW_RETURN || !branch.source ? profiled_call_before(profiled, target) : NO_CALL;
  if (call != NO_CALL) {
    branch.undo = UNDO_RETURN;
    branch.call = call;
  } else if (flow == FLOW_CALL || !branch.source) {
    branch.undo = UNDO_CALL;
    branch.call = branch.source;
  } else if (flow == FLOW_RETURN) {
    branch.undo = UNDO_ALL;
  }
  return branch;
}

// A new branch is inserted with no check for room, since the caller has made room with branch_table_reserve. The list
// therefore does not move, and pointers to a sample's earlier branches stay valid.
const KnownBranch *branch_table_find(BranchTable *table, const ProfiledBinary *profiled, FileOffset source,
                                     FileOffset target) {
  uint32_t *slot = slot_for(table, map_key(source, target));
  if (!*slot) {
    *slot = (uint32_t)table->list.count;
    table->list.items[table->list.count++] = classify(profiled, source, target);
    vec_last(&table->list).index = *slot;
  }
  // The branch changes places with the one in its first slot, so that the hotter of two is the more often there.
  uint32_t *home = &table->slots[map_home(map_key(source, target), table->capacity)], index = *slot;
  *slot = *home;
  *home = index;
  return &table->list.items[index];
}
