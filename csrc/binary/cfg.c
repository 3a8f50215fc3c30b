// Recovers a function's control-flow graph from its decoded instructions, so that how often each block ran can be
// estimated from timer samples when a recording has no branch records. The steps are:
//
// - Find the jump tables of switches. No register is traced. Instead, each address that an instruction loads or
//   indexes is read as a table, up to the first entry that does not lead to one of the function's own instructions.
//   Only the x86-64 decoder reports such addresses.
// - Cut the instructions into basic blocks, at the entry, at branch targets and after branches.
// - Add the edges. An indirect jump leads to an empty dispatch block for its table, which leads to each case.
// - Add unlikely edges from and to the outside (OUTSIDE_BLOCK, the rest of the program), until every block can be both
//   reached and left, so that any block can carry flow. On the way, note in which blocks the frame pointer is set up.
//
// The function may have fragments: blocks that the compiler or BOLT moved elsewhere, under a symbol such as `f.cold`.
#include "binary/cfg.h"

#include "io/cursor.h"

// The jump table of a switch.
typedef struct {
  uint64_t address;
  uint32_t first, count; // The table's cases, as a slice of JumpTables' `targets`.
  bool is_absolute;      // The entries are 64-bit addresses, and not 32-bit offsets from the table.
} JumpTable;

// The jump tables of one function.
typedef struct {
  VEC(JumpTable) list;   // The tables are sorted by address.
  VEC(uint32_t) targets; // Each target is an index of the function's instructions.
} JumpTables;

// The state of building one graph.
typedef struct {
  Cfg *cfg;
  MachineCode *code;
  uint32_t entry; // The index of the function's first instruction to run.
  JumpTables tables;
  BlockId first_dispatch; // From here on, there is a dispatch block for each table, and one for unknown tables.
  bool *flags;            // Scratch: first set for each instruction that starts a block, later for each block seen.
  VEC(BlockId) pending;   // The stack of a depth-first search.
} CfgBuilder;

static bool may_name_table(const Instruction *instruction) {
  return instruction->role == ROLE_RELATIVE_TABLE || instruction->role == ROLE_ABSOLUTE_TABLE;
}

static int compare_tables(const void *left, const void *right) {
  const JumpTable *a = left, *b = right;
  return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->is_absolute, b->is_absolute);
}

// Whether the address is just past one of the instructions.
static bool ends_instruction(const Instructions *instructions, uint64_t address) {
  size_t begun = vec_count_up_to(instructions, address, address);
  return begun && instructions->items[begun - 1].address + instructions->items[begun - 1].size == address;
}

// Reads a table's entries from `bytes`, up to the first that leads out of the function.
static bool read_entries(JumpTables *tables, JumpTable *table, SectionBytes bytes, const Instructions *instructions) {
  size_t width = table->is_absolute ? sizeof(uint64_t) : sizeof(uint32_t);
  table->first = (uint32_t)tables->targets.count;
  for (ByteCursor in = cursor_over(bytes.start, bytes.size, false); cursor_left(in) >= width;) {
    uint64_t entry = cursor_fixed(&in, width);
    uint64_t address = table->is_absolute ? entry : table->address + (uint64_t)(int32_t)entry;
    uint32_t target = instructions_find(instructions, address);
    // The entry for a case that cannot occur may point just past the function or one of its fragments. Such an entry is
    // skipped, and does not end the table.
    if (target == NO_INSTRUCTION && !ends_instruction(instructions, address))
      break;
    if (target != NO_INSTRUCTION && !vec_push(&tables->targets, target))
      return false;
  }
  table->count = (uint32_t)tables->targets.count - table->first;
  return true;
}

// Lists the function's jump tables, if it has an indirect jump. A table ends where the next candidate starts, at the
// latest. Fails only when memory runs out.
static bool find_jump_tables(JumpTables *tables, const MachineCode *code, const Instructions *instructions) {
  const Instruction *first = instructions->items, *end = first + instructions->count;
  bool has_switch = false;
  for (const Instruction *at = first; at < end; at++)
    has_switch |= at->flow == FLOW_JUMP && !at->is_direct;
  for (const Instruction *at = first; has_switch && at < end; at++)
    if (may_name_table(at) &&
        !vec_push(&tables->list, (JumpTable){instruction_target(at), .is_absolute = at->role == ROLE_ABSOLUTE_TABLE}))
      return false;
  vec_sort(&tables->list, compare_tables);
  size_t kept = 0;
  for (size_t i = 0; i < tables->list.count; i++) {
    JumpTable table = tables->list.items[i];
    SectionBytes bytes = code_constants_at(code, table.address);
    if (i + 1 < tables->list.count)
      bytes.size = count_min(bytes.size, tables->list.items[i + 1].address - table.address);
    if (!read_entries(tables, &table, bytes, instructions))
      return false;
    if (table.count)
      tables->list.items[kept++] = table;
  }
  tables->list.count = kept;
  return true;
}

// Returns the table whose address the instruction loads or indexes, or NULL.
static const JumpTable *table_named_by(const JumpTables *tables, const Instruction *instruction) {
  uint64_t address = instruction_target(instruction);
  size_t begun = may_name_table(instruction) ? vec_count_up_to(&tables->list, address, address) : 0;
  return begun && tables->list.items[begun - 1].address == address ? &tables->list.items[begun - 1] : NULL;
}

// Returns the index of the instruction that a direct jump, conditional or not, leads to. Returns NO_INSTRUCTION if the
// target is not among `instructions`, and for any other kind of instruction.
static uint32_t target_inside(const Instructions *instructions, const Instruction *branch) {
  return branch->is_direct && branch->flow != FLOW_CALL ? instructions_find(instructions, instruction_target(branch))
                                                        : NO_INSTRUCTION;
}

// Whether control never falls through to the next instruction.
static bool always_leaves(const Instruction *at) {
  return at->flow == FLOW_JUMP || at->flow == FLOW_RETURN || at->role == ROLE_TRAP;
}

// Flags the instructions that must start a block because control can arrive there other than by falling through.
static void mark_leaders(CfgBuilder *b) {
  const Instructions *instructions = b->cfg->instructions;
  b->flags[0] = b->flags[b->entry] = true;
  for (size_t i = 0; i < instructions->count; i++) {
    uint32_t target = target_inside(instructions, &instructions->items[i]);
    if (target != NO_INSTRUCTION)
      b->flags[target] = true;
  }
  for (size_t i = 0; i < b->tables.targets.count; i++)
    b->flags[b->tables.targets.items[i]] = true;
}

// Whether control can fall from one instruction to the next in the list. Between two fragments, that is so only if the
// instructions are adjacent. Within one fragment it is always so, since any bytes between them merely did not decode.
static bool can_fall_to(const CfgBuilder *b, const Instruction *from, const Instruction *to) {
  return from->address + from->size == to->address ||
         code_range_at(b->code, from->address) == code_range_at(b->code, to->address);
}

// Makes the blocks: OUTSIDE_BLOCK, then those with instructions, and then the dispatch blocks. Padding and traps that
// nothing reaches are left out. The scan starts at the entry and wraps around, so that the entry block is the first
// even if a fragment lies before it.
static bool cut_blocks(CfgBuilder *b) {
  Cfg *cfg = b->cfg;
  bool ok = vec_push(&cfg->blocks, (BasicBlock){0}), is_reached = true, starts = true;
  const Instruction *previous = NULL;
  for (size_t left = cfg->instructions->count, i = b->entry; ok && left; left--, i++) {
    i = i < cfg->instructions->count ? i : 0;
    const Instruction *at = &cfg->instructions->items[i];
    starts |= previous && !can_fall_to(b, previous, at);
    previous = at;
    if (!is_reached && !b->flags[i] && (at->role == ROLE_PADDING || at->role == ROLE_TRAP))
      continue;
    if ((starts || b->flags[i]) && !vec_push(&cfg->blocks, (BasicBlock){.first = (uint32_t)i}))
      return false;
    vec_last(&cfg->blocks).count++;
    cfg->sets_frame_pointer |= at->role == ROLE_SETS_FRAME;
    cfg->block_of[i] = (BlockId)cfg->blocks.count - 1;
    is_reached = !always_leaves(at);
    starts = !is_reached || at->flow == FLOW_CONDITIONAL;
  }
  b->first_dispatch = (BlockId)cfg->blocks.count;
  for (size_t i = 0; ok && i <= b->tables.list.count; i++)
    ok = vec_push(&cfg->blocks, (BasicBlock){0});
  return ok;
}

static bool add_edge(CfgBuilder *b, BlockId from, BlockId to) {
  return vec_push(&b->cfg->edges, (CfgEdge){from, to, false});
}

static bool add_unlikely_edge(CfgBuilder *b, BlockId from, BlockId to) {
  return vec_push(&b->cfg->edges, (CfgEdge){from, to, true});
}

// Whether a call is direct, and its callee has neither a return nor a jump that could be a tail call.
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

// Returns the successor of a block that ends in an indirect jump: the dispatch block of the last table that the block
// refers to, or else the one for unknown tables. The scan goes backwards from the jump. If it first meets the
// instruction that restores the caller's frame pointer, the jump is a tail call, and leaves the function.
static BlockId indirect_target(const CfgBuilder *b, const BasicBlock *block) {
  const Instruction *first = &b->cfg->instructions->items[block->first];
  for (uint32_t i = block->count; i--;) {
    const JumpTable *table = table_named_by(&b->tables, &first[i]);
    if (table)
      return b->first_dispatch + (BlockId)(table - b->tables.list.items);
    if (first[i].role == ROLE_DROPS_FRAME)
      return OUTSIDE_BLOCK;
  }
  return (BlockId)b->cfg->blocks.count - 1;
}

// Adds the edge of a block's final branch, and the edge by which the block falls through. A return, or a jump out of
// the function, leads to OUTSIDE_BLOCK.
static bool add_block_edges(CfgBuilder *b, BlockId id) {
  const Cfg *cfg = b->cfg;
  const BasicBlock *block = &cfg->blocks.items[id];
  const Instruction *last = cfg_last_instruction(cfg, block);
  if (last->flow != FLOW_STRAIGHT && last->flow != FLOW_CALL) {
    uint32_t target = target_inside(cfg->instructions, last);
    BlockId to = target != NO_INSTRUCTION ? cfg->block_of[target] : OUTSIDE_BLOCK;
    if (!add_edge(b, id, last->flow == FLOW_JUMP && !last->is_direct ? indirect_target(b, block) : to))
      return false;
  }
  bool stops = always_leaves(last) || id + 1 == b->first_dispatch ||
               !can_fall_to(b, last, &cfg->instructions->items[block[1].first]) ||
               (last->flow == FLOW_CALL && never_returns(b->code, last));
  return stops || add_edge(b, id, id + 1);
}

static bool add_table_edges(CfgBuilder *b) {
  for (uint32_t i = 0; i < b->tables.list.count; i++) {
    const JumpTable *table = &b->tables.list.items[i];
    for (uint32_t entry = table->first; entry < table->first + table->count; entry++)
      if (!add_edge(b, b->first_dispatch + i, b->cfg->block_of[b->tables.targets.items[entry]]))
        return false;
  }
  return true;
}

// Adds the successors of the dispatch block for unknown tables, if any jump leads to it. Three guesses are tried in
// turn, until one gives an edge.
static bool add_unknown_jump_edges(CfgBuilder *b) {
  Cfg *cfg = b->cfg;
  BlockId dispatch = (BlockId)cfg->blocks.count - 1;
  size_t known = cfg->edges.count;
  memset(b->flags, 0, cfg->blocks.count);
  for (size_t i = 0; i < known; i++)
    b->flags[cfg->edges.items[i].to] = true;
  bool ok = true;
  // First, a table's address may be loaded long before the jump. So the successors are the tables that are referred to
  // in a block that does not end in an indirect jump.
  for (uint32_t i = 0; ok && b->flags[dispatch] && i < cfg->instructions->count; i++) {
    const JumpTable *table = table_named_by(&b->tables, &cfg->instructions->items[i]);
    const Instruction *last = table ? cfg_last_instruction(cfg, &cfg->blocks.items[cfg->block_of[i]]) : NULL;
    if (table && (last->flow != FLOW_JUMP || last->is_direct))
      ok = add_edge(b, dispatch, b->first_dispatch + (BlockId)(table - b->tables.list.items));
  }
  // Second, the successors are the blocks that no other edge leads to.
  bool has_tables = cfg->edges.count > known;
  for (BlockId id = ENTRY_BLOCK; ok && b->flags[dispatch] && !has_tables && id < b->first_dispatch; id++)
    ok = b->flags[id] || add_edge(b, dispatch, id);
  // Third, the jumps are tail calls, and so lead to the outside instead.
  for (size_t i = 0; cfg->edges.count == known && i < known; i++)
    if (cfg->edges.items[i].to == dispatch)
      cfg->edges.items[i].to = OUTSIDE_BLOCK;
  return ok;
}

static int compare_sources(const void *left, const void *right) {
  const CfgEdge *a = left, *b = right;
  return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

static int compare_targets(const void *left, const void *right) {
  return COMPARE(((const CfgEdge *)left)->to, ((const CfgEdge *)right)->to);
}

// Sorts the edges by source, drops duplicates, and records in each block which edges leave it.
static void sort_edges(Cfg *cfg) {
  vec_sort(&cfg->edges, compare_sources);
  for (size_t i = 0; i < cfg->blocks.count; i++)
    cfg->blocks.items[i].edge_count = 0;
  uint32_t kept = 0;
  for (size_t i = 0; i < cfg->edges.count; i++) {
    CfgEdge edge = cfg->edges.items[i];
    if (kept && !compare_sources(&cfg->edges.items[kept - 1], &edge))
      continue;
    BasicBlock *from = &cfg->blocks.items[edge.from];
    from->first_edge = from->edge_count++ ? from->first_edge : kept;
    cfg->edges.items[kept++] = edge;
  }
  cfg->edges.count = kept;
}

// Whether the frame pointer is this function's just before the instruction at index `end`, which is in the block or
// just past it.
static bool frame_before(const Cfg *cfg, const BasicBlock *block, uint32_t end) {
  while (end-- > block->first) {
    InstructionRole role = cfg->instructions->items[end].role;
    if (role == ROLE_SETS_FRAME || role == ROLE_DROPS_FRAME)
      return role == ROLE_SETS_FRAME;
  }
  return block->has_frame;
}

static void reach_block(CfgBuilder *b, BlockId id, bool has_frame) {
  if (b->flags[id])
    return;
  b->flags[id] = true;
  b->cfg->blocks.items[id].has_frame = has_frame;
  b->pending.items[b->pending.count++] = id;
}

// Sets each block's `has_frame` by depth-first search, since a prologue need not be in the entry block. A block that
// the search does not reach, such as a landing pad, gets an edge from the outside, and starts a new search. Such a
// block is assumed to run after the prologue.
static bool propagate_frames(CfgBuilder *b) {
  Cfg *cfg = b->cfg;
  memset(b->flags, 0, cfg->blocks.count);
  b->flags[OUTSIDE_BLOCK] = true;
  for (BlockId start = ENTRY_BLOCK; start < cfg->blocks.count; start++) {
    if (start != ENTRY_BLOCK && !b->flags[start] && !add_unlikely_edge(b, OUTSIDE_BLOCK, start))
      return false;
    for (reach_block(b, start, start != ENTRY_BLOCK && cfg->sets_frame_pointer); b->pending.count;) {
      const BasicBlock *block = &cfg->blocks.items[vec_pop(&b->pending)];
      bool has_frame = frame_before(cfg, block, block->first + block->count);
      for (uint32_t i = 0; i < block->edge_count; i++)
        reach_block(b, cfg->edges.items[block->first_edge + i].to, has_frame);
    }
  }
  return true;
}

// Flags a block and every block that can reach it. The edges are sorted by target, and `first_edges` indexes them.
static void mark_predecessors(CfgBuilder *b, const uint32_t *first_edges, BlockId id) {
  b->flags[id] = true;
  for (b->pending.items[b->pending.count++] = id; b->pending.count;) {
    BlockId to = vec_pop(&b->pending);
    for (uint32_t i = first_edges[to]; i < first_edges[to + 1]; i++) {
      BlockId from = b->cfg->edges.items[i].from;
      if (!b->flags[from])
        b->pending.items[b->pending.count++] = from;
      b->flags[from] = true;
    }
  }
}

// Adds edges to the outside from code that never returns, since that still ends somehow, by an exit or an exception.
// The edges into such code become unlikely.
static bool add_exit_edges(CfgBuilder *b) {
  Cfg *cfg = b->cfg;
  uint32_t *first_edges = new_array(uint32_t, cfg->blocks.count + 1);
  if (!first_edges)
    return false;
  vec_sort(&cfg->edges, compare_targets);
  for (size_t i = 0; i < cfg->edges.count; i++)
    first_edges[cfg->edges.items[i].to + 1]++;
  for (size_t id = 0; id < cfg->blocks.count; id++)
    first_edges[id + 1] += first_edges[id];
  memset(b->flags, 0, cfg->blocks.count);
  mark_predecessors(b, first_edges, OUTSIDE_BLOCK);
  for (CfgEdge *edge = cfg->edges.items; edge < cfg->edges.items + cfg->edges.count; edge++)
    edge->is_unlikely |= edge->from != OUTSIDE_BLOCK && b->flags[edge->from] && !b->flags[edge->to];
  bool ok = true;
  // Going backwards gives the exit to the last block of such code. The blocks that lead there then need none.
  for (BlockId id = (BlockId)cfg->blocks.count - 1; ok && id > OUTSIDE_BLOCK; id--) {
    ok = b->flags[id] || add_unlikely_edge(b, id, OUTSIDE_BLOCK);
    if (!b->flags[id])
      mark_predecessors(b, first_edges, id);
  }
  free(first_edges);
  return ok;
}

static bool add_all_edges(CfgBuilder *b) {
  bool ok = add_edge(b, OUTSIDE_BLOCK, ENTRY_BLOCK);
  for (BlockId id = ENTRY_BLOCK; ok && id < b->first_dispatch; id++)
    ok = add_block_edges(b, id);
  if (!ok || !add_table_edges(b) || !add_unknown_jump_edges(b))
    return false;
  // The dispatch block for unknown tables is the last block, and its edges were added last. The block is dropped if it
  // got none.
  if (vec_last(&b->cfg->edges).from != b->cfg->blocks.count - 1)
    b->cfg->blocks.count--;
  sort_edges(b->cfg);
  ok = vec_reserve(&b->pending, b->cfg->blocks.count) && propagate_frames(b) && add_exit_edges(b);
  sort_edges(b->cfg);
  return ok;
}

bool cfg_build(Cfg *cfg, MachineCode *code, const FunctionCode *function) {
  const Instructions *instructions = function->instructions;
  *cfg = (Cfg){.instructions = instructions, .block_of = new_array(BlockId, instructions->count)};
  CfgBuilder b = {.cfg = cfg, .code = code, .entry = function->entry};
  // There is at most a block for each instruction and each table, plus OUTSIDE_BLOCK and the one for unknown tables.
  if (cfg->block_of && find_jump_tables(&b.tables, code, instructions))
    b.flags = new_array(bool, instructions->count + b.tables.list.count + 2);
  if (b.flags)
    mark_leaders(&b);
  bool ok = b.flags && cut_blocks(&b) && add_all_edges(&b);
  vec_free(&b.tables.list);
  vec_free(&b.tables.targets);
  free(b.flags);
  vec_free(&b.pending);
  return ok;
}

void cfg_free(Cfg *cfg) {
  vec_free(&cfg->blocks);
  vec_free(&cfg->edges);
  free(cfg->block_of);
}

bool cfg_has_frame(const Cfg *cfg, uint32_t instruction) {
  return frame_before(cfg, &cfg->blocks.items[cfg->block_of[instruction]], instruction);
}
