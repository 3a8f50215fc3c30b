// The names of source files, which DWARF lists in the header of each unit's line table.
#ifndef PREINLINE_DWARF_SOURCE_FILES_H
#define PREINLINE_DWARF_SOURCE_FILES_H

#include "dwarf/debug_info.h"

// Sets `out` to the path of the file that defines the function, with a NUL. The path is relative to the compiler's
// working folder, unless the compiler was given a whole one. `out` is left empty where the DWARF does not say.
// Fails only when memory runs out.
bool debug_info_source_path(DebugInfo *info, const AbstractOrigin *origin, Text *out);

#endif
