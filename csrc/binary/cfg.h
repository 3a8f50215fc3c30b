// The control-flow graph (CFG) of one function, recovered from its machine code. The estimator solves for block counts
// on this graph, when a recording has only timer samples and no branch records. A call does not end a block. The graph
// also tells where the function has set up its frame pointer, which matters because a stack that is unwound by frame
// pointers misses the direct caller anywhere else.
#ifndef PREINLINE_BINARY_CFG_H
#define PREINLINE_BINARY_CFG_H

#include "binary/function_code.h"

// An index of a graph's `blocks`. OUTSIDE_BLOCK stands for the rest of the program. Every block lies on some path from
// OUTSIDE_BLOCK back to it, so that any block can carry flow.
typedef uint32_t BlockId;
enum { OUTSIDE_BLOCK = 0, ENTRY_BLOCK = 1 };

// A basic block. Apart from OUTSIDE_BLOCK, one with no instructions is a dispatch block, which only leads to the cases
// of a switch.
typedef struct {
  uint32_t first, count;           // The block's instructions, as a slice of the function's.
  uint32_t first_edge, edge_count; // The edges that leave the block, as a slice of the graph's.
  bool has_frame;                  // At the block's start, the frame pointer is this function's.
} BasicBlock;

typedef struct {
  BlockId from, to;
  bool is_unlikely; // The edge enters otherwise unreachable code, or enters or leaves code that never returns.
} CfgEdge;

// A zeroed graph is empty.
typedef struct {
  const Instructions *instructions;
  VEC(BasicBlock) blocks;
  VEC(CfgEdge) edges;      // The edges are sorted by source and then by target, so the first is the function's entry.
  bool sets_frame_pointer; // The function sets up a frame pointer somewhere.
  BlockId *block_of;       // The block of each instruction, or OUTSIDE_BLOCK for padding that never runs.
} Cfg;

// Builds the graph of a function, whose code must outlive it. Fails only when memory runs out. Free it either way.
bool cfg_build(Cfg *cfg, MachineCode *code, const FunctionCode *function);
void cfg_free(Cfg *cfg);

// Whether the frame pointer is this function's when the instruction at that index is about to run.
bool cfg_has_frame(const Cfg *cfg, uint32_t instruction);

// Returns the last instruction of a block, which must have one.
static inline const Instruction *cfg_last_instruction(const Cfg *cfg, const BasicBlock *block) {
  return &cfg->instructions->items[block->first + block->count - 1];
}

#endif
