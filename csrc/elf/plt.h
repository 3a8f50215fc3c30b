// Names the target of a call that goes through the procedure linkage table (PLT). A shared object calls even its own
// exported functions in that way, so `verify` needs this to see which function a call instruction reaches.
#ifndef PREINLINE_ELF_PLT_H
#define PREINLINE_ELF_PLT_H

#include "elf/elf_file.h"

// The place of a file's PLT stubs, and the tables that name them. A zeroed Plt is empty. The file must outlive it.
typedef struct {
  Elf *elf;
  Elf_Data *relocations, *symbols; // The contents of .rela.plt, and of the symbol table that it refers to.
  size_t names;                    // The index of the section with the symbols' names.
  uint64_t start, count;           // The address of the first stub, and the number of stubs.
} Plt;

// Finds the PLT. The result is empty unless the table has the usual form: a header, then a stub for each relocation.
Plt plt_find(const ElfFile *file);
// Returns the name of the symbol that the stub at this address leads to, or NULL if no stub starts there.
const char *plt_name_at(const Plt *plt, uint64_t address);

#endif
