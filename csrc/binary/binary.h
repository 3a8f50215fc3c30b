// An executable or shared object, with whatever has been decoded from it so far.
#ifndef PREINLINE_BINARY_BINARY_H
#define PREINLINE_BINARY_BINARY_H

#include "binary/probes.h"
#include "binary/subprograms.h"

typedef struct Binary {
  ElfFile file, debug; // `debug` is closed unless the DWARF is in a separate file.
  Functions functions;
  Probes probes;
  Subprograms subprograms;
  bool has_probes, has_dwarf;
  Notes notes; // About the files themselves. Each profile that is sized gets a copy.
} Binary;

// `debug_file` is as for debug_file_open.
Binary *binary_open(const char *path, const char *debug_file, Progress *progress, Error *error);
void binary_close(Binary *binary);

#endif
