// The stubs of the PLT, through which a shared object calls even its own exported functions.
#ifndef PREINLINE_ELF_PLT_H
#define PREINLINE_ELF_PLT_H

#include "elf/elf_file.h"

// A zeroed one is empty. The file must outlive it.
typedef struct {
  Elf *elf;
  Elf_Data *relocations, *symbols;
  size_t names; // The index of their section.
  uint64_t start, count;
} Plt;

// Empty unless the table is laid out as usual: a header, and then a stub for each relocation.
Plt plt_find(const ElfFile *file);
// The name that the stub at this address leads to; NULL if there is none.
const char *plt_name_at(const Plt *stubs, uint64_t address);

#endif
