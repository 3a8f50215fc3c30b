// The catalog lists the functions of one or more binaries by name, that is, by GUID. It joins what the symbol tables,
// the DWARF and the pseudo-probes say about each function, and stores the inline trees of the DWARF and of the probes
// in the same form. Code that starts from a profile's names uses it: sizing for the pre-inliner, and `verify`.
//
// records/function_ranges.h and estimate/function_cfg.h also list a binary's functions, but they start from a sampled
// address and cover only code that exists. Here all copies of a name are one entry, across all the binaries, and a
// function has an entry even if it is only inlined or only imported.
#ifndef PREINLINE_MATCH_CATALOG_H
#define PREINLINE_MATCH_CATALOG_H

#include "binary/binary.h"

// A CatalogId indexes Catalog.functions, and a CatalogFrameId indexes one of the two lists of frames.
typedef uint32_t CatalogId;
typedef uint32_t CatalogFrameId;

enum { NO_FUNCTION = 0, NO_FRAME = 0 };

// Everything that the binaries say about one function name. A module is a compilation unit.
typedef struct {
  uint64_t guid;
  const char *text; // The name, in the binary's memory and with no NUL, or NULL if only a probe names the function.
  uint32_t length;
  CatalogFrameId probe_tree;  // The function's last top-level probe record, once catalog_add_trees has added it.
  uint64_t checksum;          // The CFG checksum in its probe descriptor.
  uint64_t symbol_bytes;      // The size of its largest copy in the symbol table.
  uint64_t fragment_bytes;    // The total size of the parts that were split from it, such as `f.cold`.
  uint32_t module;            // The module of its last frame in the DWARF trees, or 0 if unknown.
  uint32_t inlined_copies;    // How many times the DWARF trees have it inlined.
  bool has_several_modules;   // The function's frames in the DWARF trees come from different modules.
  bool is_present;            // The binaries define it: by a symbol, a probe descriptor, or code in the DWARF.
  bool has_descriptor;        // The function has a record in .pseudo_probe_desc.
  bool has_several_checksums; // The function's descriptors disagree, so different functions share the name.
  bool has_symbol;            // The function has a defined symbol.
  bool is_imported;           // The function has an undefined symbol.
  bool has_subprogram;        // The DWARF describes an out-of-line copy, though the linker may have discarded it.
  bool is_local;              // A symbol or the DWARF shows internal linkage. Ask catalog_function_is_local instead.
  bool is_weak;
  bool is_wanted; // The catalog's user sets this flag to choose what the later steps read.
} CatalogFunction;

// One node of an inline tree: a copy of a function's body, out of line or inlined.
typedef struct {
  CatalogId function;
  CatalogFrameId parent, end;   // Frames are in preorder, and this one's subtree runs up to `end`.
  uint32_t line, discriminator; // The call site in the parent: a probe index, or a line offset and discriminator.
  uint32_t binary;              // An index of Catalog.binaries.
  uint32_t bytes;               // DWARF only: the size of the frame's code, less that of its inlinees.
  uint32_t module;              // DWARF only: the module of the function's source, or 0 if unknown.
  uint32_t probe_count;         // Probes only: the number of the frame's probes, without sentinels.
} CatalogFrame;

// Inline trees, one after another. Entry 0 is an empty placeholder.
typedef VEC(CatalogFrame) CatalogFrames;

// The pseudo-probe of a call that is still in the code, and was not inlined.
typedef struct {
  CatalogFrameId frame;
  uint32_t index;
  bool is_indirect;
} CatalogCallProbe;

// An out-of-line copy of a function that has both code and DWARF. Identical code folding in the linker can put several
// copies at one address, and then a single inline tree describes them all.
typedef struct {
  const Subprogram *subprogram;
  CatalogId function;
  uint32_t binary, unit;
  uint32_t leader;     // The index of the first copy at this address.
  uint32_t owner;      // In a leader: the index of the copy whose inline tree describes the address.
  CatalogFrameId tree; // In an owner: the top of its inline tree, once that has been added.
  bool is_folded;      // Another copy has the same address.
} OutOfLineCopy;

typedef struct {
  Binaries binaries;
  VEC(CatalogFunction) functions; // Entry 0 is an empty placeholder.
  VEC(OutOfLineCopy) copies;
  Index by_guid, copies_by_start;
  CatalogFrames dwarf_frames, probe_frames;
  VEC(CatalogFrameId) trees;   // The DWARF tree of each wanted copy. Copies at one address each list the same tree.
  VEC(CatalogCallProbe) calls; // Sorted by frame.
  bool inlines_across_modules; // Some DWARF tree has an inlinee from another module, which shows that LTO was on.
  bool lacks_units;            // catalog_add_copies skipped some units of the DWARF.
} Catalog;

// A catalog is built by the next three steps, in order, so that a large binary is read only as far as it is needed.
// Between steps, the user sets `is_wanted` on the functions that it needs. Each step may add functions. Free the
// catalog even after a failure.

// Reads the probe descriptors and the symbols. Fails only when memory runs out.
bool catalog_open(Catalog *catalog, Binaries binaries);
// Reads the out-of-line copies from the DWARF. Unless `all` is set, large DWARF is read only in the units that hold the
// symbol of a wanted function.
bool catalog_add_copies(Catalog *catalog, bool all, Error *error);
// Reads the inline trees of the wanted functions, or with `all` of every function.
bool catalog_add_trees(Catalog *catalog, bool all, Error *error);
void catalog_free(Catalog *catalog);

// Returns NO_FUNCTION if the catalog lacks the GUID.
CatalogId catalog_find(const Catalog *catalog, uint64_t guid);
// The GUID under which the catalog lists a symbol: that of its name without a version or a compiler's suffixes.
uint64_t catalog_symbol_guid(const char *symbol);

// Whether the function has internal linkage, which a `.__uniq.` suffix also shows.
bool catalog_function_is_local(const CatalogFunction *function);
// Whether the function's text may go into a profile. A probe descriptor's name comes from the file unchecked, so it may
// not hash to the GUID, or may hold control characters.
bool catalog_function_has_valid_name(const CatalogFunction *function);

// The pointer is valid until the next function is added.
static inline CatalogFunction *catalog_function(const Catalog *catalog, CatalogId id) {
  return &catalog->functions.items[id];
}

#endif
