// A function's control flow: its blocks, and the links between them. A call does not end a block.
#ifndef PREINLINE_BINARY_CFG_H
#define PREINLINE_BINARY_CFG_H

#include "binary/function_code.h"

// OUTSIDE is the rest of the program. Every block lies on some path from it and back to it.
typedef uint32_t BlockId;
enum { OUTSIDE = 0, ENTRY_BLOCK = 1 };

// Places among the instructions, and among the links that leave it. One with no instructions only fans out to the
// cases of a switch.
typedef struct {
  uint32_t first, count;
  uint32_t first_link, link_count;
  bool has_frame; // At its start, the frame pointer is this function's.
} Block;

typedef struct {
  BlockId from, to;
  bool is_unusual; // It leads into a landing pad, or to code that never returns.
} Link;

// A zeroed one is empty.
typedef struct {
  const Instructions *instructions;
  VEC(Block) list;
  VEC(Link) links;   // By source. The first enters the function.
  bool keeps_frames; // Somewhere the frame pointer is this function's.
  BlockId *block_of; // Of each instruction. OUTSIDE for padding that never runs.
} Blocks;

// The function's code must outlive them. Fails only when memory runs out; free them either way.
bool blocks_find(Blocks *blocks, Code *code, const FunctionCode *function);
void blocks_free(Blocks *blocks);

// Whether the frame pointer is this function's when that instruction is about to run.
bool blocks_have_frame(const Blocks *blocks, uint32_t instruction);

static inline const Instruction *blocks_last(const Blocks *blocks, const Block *block) {
  return &blocks->instructions->items[block->first + block->count - 1];
}

#endif
