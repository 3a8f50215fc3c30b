// Decodes the DWARF entries of functions: those of a unit that have code, and what was inlined into each.
#ifndef PREINLINE_DWARF_INLINE_TREE_H
#define PREINLINE_DWARF_INLINE_TREE_H

#include "base/error.h"
#include "base/hash.h"
#include "base/pool.h"
#include "binary/instruction.h"
#include "dwarf/die.h"
#include "dwarf/ranges.h"

// What the entries for one function's source say, shared by all of its inlined copies.
typedef struct {
  EntryPlace entry;
  const char *name;    // The linkage name if there is one. NULL if it has none at all.
  size_t plain_length; // Without the suffixes of copies and parts.
  uint64_t plain_guid;
  const char *file;          // Its module's name. NULL if unknown.
  DwarfUnit *declaring_unit; // The unit whose list of files `declared_file` is an index of. NULL if unknown.
  uint32_t declared_file, first_line;
  uint32_t module; // Equal for the functions of one source file; 0 if unknown.
  bool is_static;
} AbstractOrigin;

// One copy of a function's body, out of line or inlined.
typedef struct {
  const AbstractOrigin *origin;
  uint32_t parent, end;         // Parents come first, and a subtree runs up to `end`. Frame 0 is the top.
  uint32_t line, discriminator; // Where the parent calls it, as an offset from the parent's first line.
  uint32_t bytes;               // Its code, less that of its inlinees.
} InlineFrame;

typedef struct {
  VEC(InlineFrame) frames;
  AddressRanges ranges; // Owned by frames, and in their order.
} InlineTree;

// A named, out-of-line copy.
typedef struct {
  EntryPlace entry;
  const AbstractOrigin *origin;
  uint64_t start;   // 0 if the linker discarded its code.
  InlineTree *tree; // Only for debug_info_tree.
} Subprogram;

typedef struct {
  VEC(Subprogram) list;
  AddressRanges ranges; // Owned by positions in the list, and sorted.
} Subprograms;

// A call whose callee the DWARF names, whether or not it was inlined.
typedef struct {
  const AbstractOrigin *callee;
  uint64_t address; // Of some byte of the instruction. 0 if it was inlined, or if the linker discarded the caller.
} NamedCall;

typedef VEC(NamedCall) NamedCalls;

typedef struct {
  uint64_t lowest_address;
  Pool pool; // Holds the origins.
  VEC(const AbstractOrigin *) shared;
  Index by_entry; // Positions in `shared`, plus 1.
} SubprogramReader;

enum { LINE_OFFSET_MASK = 0xffff };

typedef struct {
  const char *name; // As it was given to the compiler. NULL if unknown.
  uint32_t module;
} SourceFile;

// The unit must have been opened.
SourceFile source_file_of(const DwarfUnit *unit);

// Leaves `out` empty after a failure.
bool subprograms_list(SubprogramReader *reader, DwarfUnit *unit, Subprograms *out, Error *error);
// Returns NULL after a failure.
InlineTree *subprograms_decode(SubprogramReader *reader, const Subprogram *subprogram, Error *error);
// Replaces `out` with the calls in a subprogram and in its inlinees, in the DWARF's order.
bool subprograms_list_calls(SubprogramReader *reader, const Subprogram *subprogram, NamedCalls *out, Error *error);
// Gives each of some instructions in a row the innermost frame that holds it.
void binary_inline_frames(const InlineTree *tree, const Instruction *first, size_t count, uint32_t *frames);
// Frees their trees too.
void subprograms_free(Subprograms *subprograms);
void subprogram_reader_free(SubprogramReader *reader);

#endif
