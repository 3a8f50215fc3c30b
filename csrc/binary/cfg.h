// A function's control flow: its blocks, and the links between them. A call does not end a block.
#ifndef PREINLINE_BINARY_CFG_H
#define PREINLINE_BINARY_CFG_H

#include "binary/function_code.h"

// OUTSIDE_BLOCK is the rest of the program. Every block lies on some path from it and back to it.
typedef uint32_t BlockId;
enum { OUTSIDE_BLOCK = 0, ENTRY_BLOCK = 1 };

// Places among the instructions, and among the links that leave it. One with no instructions only fans out to the
// cases of a switch.
typedef struct {
  uint32_t first, count;
  uint32_t first_edge, edge_count;
  bool has_frame; // At its start, the frame pointer is this function's.
} BasicBlock;

typedef struct {
  BlockId from, to;
  bool is_unlikely; // It leads into a landing pad, or to code that never returns.
} CfgEdge;

// A zeroed one is empty.
typedef struct {
  const Instructions *instructions;
  VEC(BasicBlock) blocks;
  VEC(CfgEdge) edges; // By source. The first enters the function.
  bool keeps_frames;  // Somewhere the frame pointer is this function's.
  BlockId *block_of;  // Of each instruction. OUTSIDE_BLOCK for padding that never runs.
} Cfg;

// The function's code must outlive them. Fails only when memory runs out; free them either way.
bool cfg_build(Cfg *blocks, MachineCode *code, const FunctionCode *function);
void cfg_free(Cfg *blocks);

// Whether the frame pointer is this function's when that instruction is about to run.
bool cfg_has_frame(const Cfg *blocks, uint32_t instruction);

static inline const Instruction *cfg_last_instruction(const Cfg *blocks, const BasicBlock *block) {
  return &blocks->instructions->items[block->first + block->count - 1];
}

#endif
