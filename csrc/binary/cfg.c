#include "binary/cfg.h"

#include "binary/jump_tables.h"

typedef struct {
  Cfg *blocks;
  MachineCode *code;
  uint32_t entry; // Its place among the instructions.
  JumpTables tables;
  BlockId first_fan; // One for each table, then one for the jumps whose table is not known.
  bool *marks;       // Of each instruction at first, and then of each block.
  VEC(BlockId) pending;
} Finder;

static uint32_t target_inside(const Instructions *instructions, const Instruction *branch) {
  return branch->is_direct && branch->flow != FLOW_CALL ? instructions_find(instructions, instruction_target(branch))
                                                        : NO_INSTRUCTION;
}

static bool always_leaves(const Instruction *at) {
  return at->flow == FLOW_JUMP || at->flow == FLOW_RETURN || at->role == ROLE_TRAP;
}

static void mark_starts(Finder *f) {
  const Instructions *instructions = f->blocks->instructions;
  f->marks[0] = f->marks[f->entry] = true;
  for (size_t i = 0; i < instructions->count; i++) {
    uint32_t target = target_inside(instructions, &instructions->items[i]);
    if (target != NO_INSTRUCTION)
      f->marks[target] = true;
  }
  for (size_t i = 0; i < f->tables.targets.count; i++)
    f->marks[f->tables.targets.items[i]] = true;
}

// Control can fall from one fragment into the next only if they touch. Within one, a gap is bytes that did not decode.
static bool can_fall_to(const Finder *f, const Instruction *from, const Instruction *to) {
  return from->address + from->size == to->address ||
         code_range_at(f->code, from->address) == code_range_at(f->code, to->address);
}

// The entry's block is the first, so fragments that lie before the entry come last.
static bool cut_blocks(Finder *f) {
  Cfg *blocks = f->blocks;
  bool ok = vec_push(&blocks->blocks, (BasicBlock){0}), is_reached = true, starts = true;
  const Instruction *previous = NULL;
  for (size_t left = blocks->instructions->count, i = f->entry; ok && left; left--, i++) {
    i = i < blocks->instructions->count ? i : 0;
    const Instruction *at = &blocks->instructions->items[i];
    starts |= previous && !can_fall_to(f, previous, at);
    previous = at;
    if (!is_reached && !f->marks[i] && (at->role == ROLE_PADDING || at->role == ROLE_TRAP))
      continue;
    if ((starts || f->marks[i]) && !vec_push(&blocks->blocks, (BasicBlock){.first = (uint32_t)i}))
      return false;
    vec_last(&blocks->blocks).count++;
    blocks->keeps_frames |= at->role == ROLE_SETS_FRAME;
    blocks->block_of[i] = (BlockId)blocks->blocks.count - 1;
    is_reached = !always_leaves(at);
    starts = !is_reached || at->flow == FLOW_CONDITIONAL;
  }
  f->first_fan = (BlockId)blocks->blocks.count;
  for (size_t i = 0; ok && i <= f->tables.list.count; i++)
    ok = vec_push(&blocks->blocks, (BasicBlock){0});
  return ok;
}

static bool add_link(Finder *f, BlockId from, BlockId to) {
  return vec_push(&f->blocks->edges, (CfgEdge){from, to, false});
}

static bool add_unusual_link(Finder *f, BlockId from, BlockId to) {
  return vec_push(&f->blocks->edges, (CfgEdge){from, to, true});
}

static bool never_returns(MachineCode *code, const Instruction *call) {
  uint32_t range = call->is_direct ? code_range_at(code, instruction_target(call)) : NO_SYMBOL_RANGE;
  if (range == NO_SYMBOL_RANGE)
    return false;
  const Instructions *callee = code_instructions(code, range);
  for (const Instruction *at = callee->items; at < callee->items + callee->count; at++)
    if (at->flow == FLOW_RETURN ||
        ((at->flow == FLOW_JUMP || at->flow == FLOW_CONDITIONAL) && target_inside(callee, at) == NO_INSTRUCTION))
      return false;
  return true;
}

// A jump after the frame is dropped is a tail call.
static BlockId indirect_target(const Finder *f, const BasicBlock *block) {
  const Instruction *first = &f->blocks->instructions->items[block->first];
  for (uint32_t i = block->count; i--;) {
    const JumpTable *table = jump_tables_named(&f->tables, &first[i]);
    if (table)
      return f->first_fan + (BlockId)(table - f->tables.list.items);
    if (first[i].role == ROLE_DROPS_FRAME)
      return OUTSIDE_BLOCK;
  }
  return (BlockId)f->blocks->blocks.count - 1;
}

static bool link_block(Finder *f, BlockId id) {
  const Cfg *blocks = f->blocks;
  const BasicBlock *block = &blocks->blocks.items[id];
  const Instruction *last = cfg_last_instruction(blocks, block);
  if (last->flow != FLOW_STRAIGHT && last->flow != FLOW_CALL) {
    uint32_t target = target_inside(blocks->instructions, last);
    BlockId to = target != NO_INSTRUCTION ? blocks->block_of[target] : OUTSIDE_BLOCK;
    if (!add_link(f, id, last->flow == FLOW_JUMP && !last->is_direct ? indirect_target(f, block) : to))
      return false;
  }
  bool stops = always_leaves(last) || id + 1 == f->first_fan ||
               !can_fall_to(f, last, &blocks->instructions->items[block[1].first]) ||
               (last->flow == FLOW_CALL && never_returns(f->code, last));
  return stops || add_link(f, id, id + 1);
}

static bool link_tables(Finder *f) {
  for (uint32_t i = 0; i < f->tables.list.count; i++) {
    const JumpTable *table = &f->tables.list.items[i];
    for (uint32_t entry = table->first; entry < table->first + table->count; entry++)
      if (!add_link(f, f->first_fan + i, f->blocks->block_of[f->tables.targets.items[entry]]))
        return false;
  }
  return true;
}

// A table's address may be taken long before the jump. Such jumps can lead to any table that is named in that way, or
// failing those, to any block that nothing else leads to.
static bool link_unknown_jumps(Finder *f) {
  Cfg *blocks = f->blocks;
  BlockId fan = (BlockId)blocks->blocks.count - 1;
  size_t known = blocks->edges.count;
  memset(f->marks, 0, blocks->blocks.count);
  for (size_t i = 0; i < known; i++)
    f->marks[blocks->edges.items[i].to] = true;
  bool ok = true;
  for (uint32_t i = 0; ok && f->marks[fan] && i < blocks->instructions->count; i++) {
    const JumpTable *table = jump_tables_named(&f->tables, &blocks->instructions->items[i]);
    const Instruction *last = table ? cfg_last_instruction(blocks, &blocks->blocks.items[blocks->block_of[i]]) : NULL;
    if (table && (last->flow != FLOW_JUMP || last->is_direct))
      ok = add_link(f, fan, f->first_fan + (BlockId)(table - f->tables.list.items));
  }
  bool has_tables = blocks->edges.count > known;
  for (BlockId id = ENTRY_BLOCK; ok && f->marks[fan] && !has_tables && id < f->first_fan; id++)
    ok = f->marks[id] || add_link(f, fan, id);
  for (size_t i = 0; blocks->edges.count == known && i < known; i++)
    if (blocks->edges.items[i].to == fan)
      blocks->edges.items[i].to = OUTSIDE_BLOCK;
  return ok;
}

static int compare_sources(const void *left, const void *right) {
  const CfgEdge *a = left, *b = right;
  return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

static int compare_targets(const void *left, const void *right) {
  return COMPARE(((const CfgEdge *)left)->to, ((const CfgEdge *)right)->to);
}

// Drops repeats too.
static void sort_links(Cfg *blocks) {
  vec_sort(&blocks->edges, compare_sources);
  for (size_t i = 0; i < blocks->blocks.count; i++)
    blocks->blocks.items[i].edge_count = 0;
  uint32_t kept = 0;
  for (size_t i = 0; i < blocks->edges.count; i++) {
    CfgEdge link = blocks->edges.items[i];
    if (kept && !compare_sources(&blocks->edges.items[kept - 1], &link))
      continue;
    BasicBlock *from = &blocks->blocks.items[link.from];
    from->first_edge = from->edge_count++ ? from->first_edge : kept;
    blocks->edges.items[kept++] = link;
  }
  blocks->edges.count = kept;
}

static bool frame_before(const Cfg *blocks, const BasicBlock *block, uint32_t end) {
  while (end-- > block->first) {
    Role role = blocks->instructions->items[end].role;
    if (role == ROLE_SETS_FRAME || role == ROLE_DROPS_FRAME)
      return role == ROLE_SETS_FRAME;
  }
  return block->has_frame;
}

static void reach_block(Finder *f, BlockId id, bool has_frame) {
  if (f->marks[id])
    return;
  f->marks[id] = true;
  f->blocks->blocks.items[id].has_frame = has_frame;
  f->pending.items[f->pending.count++] = id;
}

// A prologue need not come first, so the frame's state follows the links. What they do not reach is entered from
// outside, as a landing pad is.
static bool follow_links(Finder *f) {
  Cfg *blocks = f->blocks;
  memset(f->marks, 0, blocks->blocks.count);
  f->marks[OUTSIDE_BLOCK] = true;
  for (BlockId start = ENTRY_BLOCK; start < blocks->blocks.count; start++) {
    if (start != ENTRY_BLOCK && !f->marks[start] && !add_unusual_link(f, OUTSIDE_BLOCK, start))
      return false;
    for (reach_block(f, start, start != ENTRY_BLOCK && blocks->keeps_frames); f->pending.count;) {
      const BasicBlock *block = &blocks->blocks.items[vec_pop(&f->pending)];
      bool has_frame = frame_before(blocks, block, block->first + block->count);
      for (uint32_t i = 0; i < block->edge_count; i++)
        reach_block(f, blocks->edges.items[block->first_edge + i].to, has_frame);
    }
  }
  return true;
}

// The links are sorted by target.
static void mark_sources(Finder *f, const uint32_t *first_links, BlockId id) {
  f->marks[id] = true;
  for (f->pending.items[f->pending.count++] = id; f->pending.count;) {
    BlockId to = vec_pop(&f->pending);
    for (uint32_t i = first_links[to]; i < first_links[to + 1]; i++) {
      BlockId from = f->blocks->edges.items[i].from;
      if (!f->marks[from])
        f->pending.items[f->pending.count++] = from;
      f->marks[from] = true;
    }
  }
}

// Code that never returns still ends somehow, by an exit or an exception.
static bool link_dead_ends(Finder *f) {
  Cfg *blocks = f->blocks;
  uint32_t *first_links = new_array(uint32_t, blocks->blocks.count + 1);
  if (!first_links)
    return false;
  vec_sort(&blocks->edges, compare_targets);
  for (size_t i = 0; i < blocks->edges.count; i++)
    first_links[blocks->edges.items[i].to + 1]++;
  for (size_t id = 0; id < blocks->blocks.count; id++)
    first_links[id + 1] += first_links[id];
  memset(f->marks, 0, blocks->blocks.count);
  mark_sources(f, first_links, OUTSIDE_BLOCK);
  for (CfgEdge *link = blocks->edges.items; link < blocks->edges.items + blocks->edges.count; link++)
    link->is_unlikely |= link->from != OUTSIDE_BLOCK && f->marks[link->from] && !f->marks[link->to];
  bool ok = true;
  for (BlockId id = (BlockId)blocks->blocks.count - 1; ok && id > OUTSIDE_BLOCK; id--) {
    ok = f->marks[id] || add_unusual_link(f, id, OUTSIDE_BLOCK);
    if (!f->marks[id])
      mark_sources(f, first_links, id);
  }
  free(first_links);
  return ok;
}

static bool link_blocks(Finder *f) {
  bool ok = add_link(f, OUTSIDE_BLOCK, ENTRY_BLOCK);
  for (BlockId id = ENTRY_BLOCK; ok && id < f->first_fan; id++)
    ok = link_block(f, id);
  if (!ok || !link_tables(f) || !link_unknown_jumps(f))
    return false;
  if (vec_last(&f->blocks->edges).from != f->blocks->blocks.count - 1)
    f->blocks->blocks.count--;
  sort_links(f->blocks);
  ok = vec_reserve(&f->pending, f->blocks->blocks.count) && follow_links(f) && link_dead_ends(f);
  sort_links(f->blocks);
  return ok;
}

bool cfg_build(Cfg *blocks, MachineCode *code, const FunctionCode *function) {
  const Instructions *instructions = function->instructions;
  *blocks = (Cfg){.instructions = instructions, .block_of = new_array(BlockId, instructions->count)};
  Finder f = {.blocks = blocks, .code = code, .entry = function->entry};
  bool ok = blocks->block_of && jump_tables_find(&f.tables, code, instructions) &&
            (f.marks = new_array(bool, instructions->count + f.tables.list.count + 2));
  if (ok)
    mark_starts(&f);
  ok = ok && cut_blocks(&f) && link_blocks(&f);
  jump_tables_free(&f.tables);
  free(f.marks);
  vec_free(&f.pending);
  return ok;
}

void cfg_free(Cfg *blocks) {
  vec_free(&blocks->blocks);
  vec_free(&blocks->edges);
  free(blocks->block_of);
}

bool cfg_has_frame(const Cfg *blocks, uint32_t instruction) {
  return frame_before(blocks, &blocks->blocks.items[blocks->block_of[instruction]], instruction);
}
