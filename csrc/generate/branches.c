#include "generate/branches.h"

#include "base/number.h"

enum { FEWEST_SLOTS = 1024 };

bool branches_make_room(BranchTable *table, size_t extra) {
  BranchTable grown = {.count = table->count, .capacity = FEWEST_SLOTS};
  while (!branches_have_room(&grown, extra))
    grown.capacity *= 2;
  if (grown.capacity > (size_t)1 << BRANCH_SLOT_BITS) {
    memset(table->slots, 0, table->capacity * sizeof *table->slots);
    table->count = 0;
    return true;
  }
  grown.slots = aligned_alloc(sizeof *grown.slots, grown.capacity * sizeof *grown.slots);
  if (!grown.slots)
    return false;
  memset(grown.slots, 0, grown.capacity * sizeof *grown.slots);
  for (size_t i = 0; i < table->capacity; i++) {
    if (!table->slots[i].key)
      continue;
    size_t at = map_home(table->slots[i].key, grown.capacity);
    while (grown.slots[at].key)
      at = (at + 1) & (grown.capacity - 1);
    grown.slots[at] = table->slots[i];
  }
  free(table->slots);
  *table = grown;
  return true;
}

void branches_free(BranchTable *table) {
  free(table->slots);
  *table = (BranchTable){0};
}

// As in LLVM, an indirect jump does not.
static bool stops_range(const Instruction *instruction) {
  return instruction->flow == FLOW_CALL || instruction->flow == FLOW_RETURN ||
         (instruction->flow == FLOW_JUMP && instruction->is_direct);
}

static Offset find_reach(const Image *image, CodeCursor cursor, Offset start) {
  uint64_t first = cursor.at->address;
  Offset reach = start;
  while (!stops_range(cursor.at) && code_next(&cursor)) {
    uint64_t length = cursor.at->address - first;
    if (length >= (1 << RANGE_BITS) - 1 || image_offset(image, cursor.at->address) != start + length)
      break;
    reach = start + (Offset)length;
  }
  return reach;
}

static bool is_in_code(const Image *image, Offset offset) {
  uint64_t address = image_address(image, offset);
  return address && code_covers(&image->binary->code, address);
}

KnownBranch branch_describe(const Image *image, Offset source, Offset target) {
  KnownBranch branch = {.key = map_key(source, target)};
  CodeCursor from, to;
  if (image_find(image, source, &from))
    branch.source = source;
  if (image_find(image, target, &to)) {
    branch.target = target;
    branch.reach = find_reach(image, to, target);
    branch.stretch = (uint32_t)to.stretch;
  }
  Flow flow = branch.source ? (Flow)from.at->flow : FLOW_STRAIGHT;
  // An interrupt leaves from any instruction, but not for the same binary.
  branch.is_misfit = flow == FLOW_STRAIGHT && is_in_code(image, source) && is_in_code(image, target);
  branch.is_ordinary = !branch.is_misfit && (branch.source || branch.target);

  Offset returns_to = flow == FLOW_RETURN || !branch.source ? image_call_before(image, target) : NO_CALL;
  if (returns_to != NO_CALL) {
    branch.undo = UNDO_RETURN;
    branch.call = returns_to;
  } else if (flow == FLOW_CALL || !branch.source) {
    branch.undo = UNDO_CALL;
    branch.call = branch.source;
  } else if (flow == FLOW_RETURN) {
    branch.undo = UNDO_ALL;
  }
  return branch;
}
