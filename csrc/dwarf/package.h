// The index of a .dwp package, which says where each unit's parts are: GNU's version 2, or that of DWARF 5.
#ifndef PREINLINE_DWARF_PACKAGE_H
#define PREINLINE_DWARF_PACKAGE_H

#include "dwarf/unit.h"

bool is_package(const ElfFile *elf);
// Adds the units by rising offset, each with only its start, its id and its parts. Tells which index it has.
bool package_list_units(DwarfFile *file, bool *is_gnu, Error *error);

#endif
