// An executable or shared object, as an index by address. It knows no profile. Its parts decode what they are asked
// about and keep it, so open it once; threads can share it.
#ifndef PREINLINE_BINARY_BINARY_H
#define PREINLINE_BINARY_BINARY_H

#include "binary/code.h"
#include "binary/debug_info.h"
#include "binary/probes.h"

typedef struct Binary {
  ElfFile file, debug; // `debug` is closed unless the DWARF is in a separate file.
  Symbols symbols;
  Code code;
  Probes probes;
  DebugInfo debug_info;
  bool has_probes, has_dwarf;
  Notes notes; // About the files themselves.
} Binary;

// A program and its shared libraries.
typedef struct {
  Binary *const *items;
  size_t count;
} Binaries;

// `debug_file` is as for debug_file_open.
Binary *binary_open(const char *path, const char *debug_file, Error *error);
void binary_close(Binary *binary);

#endif
