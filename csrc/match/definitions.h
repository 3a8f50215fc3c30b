// Which modules define each function, that is, which compilations had its body. Without LTO, the compiler can inline
// a function only in those. A function from a header is defined in many, though the linker keeps one copy.
#ifndef PREINLINE_MATCH_DEFINITIONS_H
#define PREINLINE_MATCH_DEFINITIONS_H

#include "match/catalog.h"

// Where the binaries show a callee's body, seen from the function that it would be inlined into.
typedef enum {
  REACH_UNKNOWN,
  REACH_SAME_MODULE,  // In every module that compiles that function. With LTO, it may have been imported there.
  REACH_SOME_MODULES, // In some of those.
  REACH_OTHER_MODULE, // In none of those, but in their binary.
  REACH_OTHER_BINARY, // In another binary, which need not be one of those given.
} CalleeReach;

typedef struct {
  CatalogId function;
  uint32_t binary;
  uint32_t module; // 0 stands for all the code of the binary that has no DWARF.
  bool is_linked;  // This module's out-of-line copy is in the binary.
} ModuleDefinition;

typedef struct {
  uint32_t first, count; // Its definitions in the list.
  bool is_imported;      // A binary has an undefined symbol for it.
} DefinitionRange;

// It does not refer to the binaries.
typedef struct {
  VEC(ModuleDefinition) list; // Sorted by function, binary and module.
  DefinitionRange *by_function;
} Definitions;

// Free `out` even after a failure.
bool definitions_build(Definitions *out, const Catalog *catalog, Error *error);
void definitions_free(Definitions *definitions);

CalleeReach definitions_reach(const Definitions *definitions, CatalogId root, CatalogId callee);
// The definition that the linker kept, or else any. NULL if the binaries show none.
const ModuleDefinition *definitions_primary(const Definitions *definitions, CatalogId function);

#endif
