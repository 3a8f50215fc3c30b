// The functions of some binaries by name, where the binaries have them by address. Symbols, DWARF and probes meet here,
// by GUID, and the inline trees of DWARF and of probes take one form.
#ifndef PREINLINE_MATCH_CATALOG_H
#define PREINLINE_MATCH_CATALOG_H

#include "binary/binary.h"

typedef uint32_t CatalogId;
typedef uint32_t CatalogFrameId;

enum { NO_FUNCTION = 0, NO_FRAME = 0 };

typedef struct {
  uint64_t guid;
  const char *text; // In the binary, with no NUL. NULL if only a probe names it.
  uint32_t length;
  CatalogFrameId probe_tree; // Its last top-level probe record, once that is added.
  uint64_t checksum;         // From its probe descriptor.
  uint64_t symbol_bytes;     // Its largest copy in the symbol table.
  uint64_t fragment_bytes;   // Parts that were split from it, such as `f.cold`.
  uint32_t module;
  uint32_t inlined_copies;
  bool has_several_modules;
  bool is_present;
  bool has_descriptor;
  bool has_several_checksums; // Different functions share the name.
  bool has_symbol;
  bool is_imported;    // It has an undefined symbol.
  bool has_subprogram; // DWARF describes an out-of-line copy, if only one that the linker discarded.
  bool is_local;
  bool is_weak;
  bool is_wanted; // Set by the caller, to choose what the later steps add.
} CatalogFunction;

// One copy of a function's body, out of line or inlined.
typedef struct {
  CatalogId function;
  CatalogFrameId parent, end;   // Parents come first, and a subtree runs up to `end`.
  uint32_t line, discriminator; // Where the parent calls it: a probe index, or DWARF's line offset and discriminator.
  uint32_t binary;
  union {
    struct {
      uint32_t bytes;  // DWARF: its code, less that of its inlinees.
      uint32_t module; // DWARF: the compilation unit of its source; 0 if unknown.
    };
    struct {
      uint32_t probe_count; // Probes: without sentinels.
      uint32_t first_call;  // Probes: where its call probes start in the list of all.
    };
  };
} CatalogFrame;

// Entry 0 is an empty placeholder.
typedef VEC(CatalogFrame) CatalogFrames;

// A call that is still in the code.
typedef struct {
  CatalogFrameId frame;
  uint32_t index;
  bool is_indirect;
} CatalogCallProbe;

// An out-of-line copy that has code and DWARF.
typedef struct {
  const Subprogram *subprogram;
  CatalogId function;
  uint32_t binary, unit;
  uint32_t leader; // The first copy at this address: linkers fold copies together.
  uint32_t owner;  // In a leader: the one whose tree stands for them all.
  CatalogFrameId tree;
  bool is_folded; // Another copy has its address.
} OutOfLineCopy;

typedef struct {
  Binaries binaries;
  VEC(CatalogFunction) functions; // Entry 0 is an empty placeholder.
  VEC(OutOfLineCopy) copies;
  Index by_guid, copies_by_start;
  CatalogFrames dwarf_frames, probe_frames;
  VEC(CatalogFrameId) trees;   // The DWARF trees of the wanted functions. Copies that the linker folded repeat one.
  VEC(CatalogCallProbe) calls; // By rising frame.
  bool inlines_across_modules; // Seen in a tree, which shows that LTO was on.
  bool lacks_units;            // Some DWARF was not looked at.
} Catalog;

// The steps, in order. Each may add functions. Free the catalog even after a failure.

// Takes the descriptors and the symbols. Fails only when memory runs out.
bool catalog_open(Catalog *catalog, Binaries binaries);
// Takes the out-of-line copies. In large DWARF, only the units that hold a wanted function's symbol, unless `all`.
bool catalog_add_copies(Catalog *catalog, bool all, Error *error);
// Takes the inline trees of the wanted functions, or of all.
bool catalog_add_trees(Catalog *catalog, bool all, Error *error);
void catalog_free(Catalog *catalog);

CatalogId catalog_find(const Catalog *catalog, uint64_t guid);
uint64_t catalog_symbol_guid(const char *symbol);

bool catalog_function_is_local(const CatalogFunction *function);
// A descriptor's name is not known to be that of its GUID, nor to fit in a profile.
bool catalog_function_has_valid_name(const CatalogFunction *function);

// The pointer lasts until the next function is added.
static inline CatalogFunction *catalog_function(const Catalog *catalog, CatalogId id) {
  return &catalog->functions.items[id];
}

#endif
