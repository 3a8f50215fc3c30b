// An executable or shared object, as an index by address. It knows no profile. Its parts decode what they are asked
// about and keep it, so open it once; threads can share it.
#ifndef PREINLINE_BINARY_BINARY_H
#define PREINLINE_BINARY_BINARY_H

#include "binary/code.h"
#include "dwarf/debug_info.h"
#include "elf/pseudo_probe.h"

typedef struct Binary {
  ElfFile file, debug; // `debug` is closed unless the DWARF is in a separate file.
  SymbolTable symbols;
  MachineCode code;
  PseudoProbes probes;
  VEC(ElfSection) probe_sections;
  DebugInfo debug_info;
  bool has_probes, has_dwarf;
  Notes notes; // About the files themselves.
} Binary;

// A program and its shared libraries.
typedef struct {
  Binary *const *items;
  size_t count;
} Binaries;

// `debug_paths` is NULL, or ends with NULL. Each is a debug file, a file of split DWARF, or a folder to search for
// those.
Binary *binary_open(const char *path, const char *const *debug_paths, Error *error);
void binary_close(Binary *binary);

// Sets `frames[i]` to the index of the innermost frame of the tree that covers instruction `first[i]`, or else to 0.
// The instructions are sorted by address, and `count` is not 0.
void binary_inline_frames(const InlineTree *tree, const Instruction *first, size_t count, uint32_t *frames);

#endif
