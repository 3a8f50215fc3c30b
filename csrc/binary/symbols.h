// Function sizes and linkage from an ELF symbol table.
#ifndef PREINLINE_BINARY_SYMBOLS_H
#define PREINLINE_BINARY_SYMBOLS_H

#include "binary/elf_file.h"
#include "binary/functions.h"

// Reads the fullest table of the two files. `debug` may be closed.
bool symbols_read(const ElfFile *program, const ElfFile *debug, Functions *functions, Error *error);

#endif
