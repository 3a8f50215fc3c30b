// Records which modules (compilation units) define each function, that is, which compilations had its body. Without
// LTO, clang can inline a function only in those modules. A function from a header is defined in many, though the
// linker keeps one copy. The pre-inliner consults this table, through match/source_calls.h, so that it does not ask
// clang for inlining that is impossible.
#ifndef PREINLINE_MATCH_DEFINITIONS_H
#define PREINLINE_MATCH_DEFINITIONS_H

#include "match/catalog.h"

// Where a callee's body is available, as seen from the root: the function that it would be inlined into.
typedef enum {
  REACH_UNKNOWN,      // The binaries do not tell.
  REACH_SAME_MODULE,  // In every module that compiles the root. With LTO, it may have been imported there.
  REACH_SOME_MODULES, // In some of the modules that compile the root.
  REACH_OTHER_MODULE, // In none of those modules, but in the same binary.
  REACH_OTHER_BINARY, // In another binary, which need not be one of those given.
} CalleeReach;

// One module, of one binary, that had a function's body.
typedef struct {
  CatalogId function;
  uint32_t binary;
  uint32_t module; // Module 0 stands for all the code of the binary that has no DWARF.
  bool is_linked;  // The linker kept this module's out-of-line copy.
} ModuleDefinition;

typedef struct {
  uint32_t first, count; // The function's entries in Definitions.list.
  bool is_imported;      // Some binary has an undefined symbol for the function.
} DefinitionRange;

// The table holds no pointer into the binaries or the catalog, so it may outlive them.
typedef struct {
  VEC(ModuleDefinition) list;   // Sorted by function, binary and module.
  DefinitionRange *by_function; // By CatalogId.
} Definitions;

// Lists the definitions of the catalog's functions that have `is_wanted` set. Free `out` even after a failure.
bool definitions_build(Definitions *out, const Catalog *catalog, Error *error);
void definitions_free(Definitions *definitions);

// Tells whether the modules that compile `root` also have the body of `callee`.
CalleeReach definitions_reach(const Definitions *definitions, CatalogId root, CatalogId callee);
// The definition that the linker kept, or else any of the function's. Returns NULL if the binaries show none.
const ModuleDefinition *definitions_primary(const Definitions *definitions, CatalogId function);

#endif
